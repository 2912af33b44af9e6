# All the system that the emulated computer has: it enters long mode, and hands each system call and each fault of the
# program to the host, which reads and writes the memory from outside. The addresses are also in machine.py.

        .set rom, 0xf0000
        .set memory_size, 0x80000000
        .set block_size, 0x800000
        .set top_page_table, 0x2000

        # The mailbox.
        .set waiting, 0x1000
        .set result, 0x1008
        .set thread_pointer, 0x1010
        .set stack_pointer, 0x1018
        .set resume_at, 0x1020
        .set request, 0x1028            # A system call's number and arguments, or ~vector and the address of a fault.

        .set code32, 8
        .set data, 16
        .set code64, 24

        .macro ask_host
        movl $1, waiting
        mov $0xff, %al
        out %al, $0xe9                  # Bochs prints it.
1:      cmpl $0, waiting
        jne 1b
        .endm

        .code16
start:  lgdtl %cs:gdt_register - start
        mov $1, %eax
        mov %eax, %cr0
        ljmpl $code32, $rom + protected_mode - start

        .code32
protected_mode:
        mov $data, %eax
        mov %eax, %ds
        mov %eax, %ss
        # Bochs lays out the blocks of memory in the order of their first use.
        xor %eax, %eax
1:      movb $0, (%eax)
        add $block_size, %eax
        cmp $memory_size, %eax
        jne 1b
        ask_host                        # It loads the program and fills in the page tables.

        mov $0x50620, %eax              # XSAVE, FSGSBASE, SSE and its exceptions, long page entries.
        mov %eax, %cr4
        mov $top_page_table, %eax
        mov %eax, %cr3
        xor %edx, %edx
        mov $0xc0000080, %ecx           # EFER
        mov $0x101, %eax                # Long mode and SYSCALL.
        wrmsr
        mov $0xc0000082, %ecx           # LSTAR
        mov $rom + system_call - start, %eax
        wrmsr
        mov $0xc0000081, %ecx           # STAR
        mov $code64, %edx
        wrmsr
        mov $0x80010033, %eax           # Paging, write protection and the FPU.
        mov %eax, %cr0
        ljmp $code64, $rom + long_mode - start

        .code64
long_mode:
        lidt rom + idt_register - start
        fninit
        mov $0xd, %eax
        xor %ecx, %ecx
        cpuid
        and $0xe7, %eax                 # The registers of x87, SSE, AVX and AVX-512, as far as there are any.
        xor %ecx, %ecx
        xor %edx, %edx
        xsetbv
        mov stack_pointer, %rsp
        jmp *resume_at

system_call:
        mov %rcx, resume_at
        .set offset, 0
        .irp register, rax, rdi, rsi, rdx, r10, r8, r9
        mov %\register, request + offset
        .set offset, offset + 8
        .endr
        ask_host
        mov %cr3, %rax                  # The page tables may have changed.
        mov %rax, %cr3
        mov thread_pointer, %rax
        wrfsbase %rax
        mov result, %rax
        jmp *resume_at

        .balign 32
faults: .set vector, 0
        .rept 32
        movq $~vector, request
        jmp fault
        .balign 32
        .set vector, vector + 1
        .endr
fault:  or $8, %rsp                     # Past the error code, if there is one.
        popq resume_at
        mov %cr2, %rax
        mov %rax, request + 8
        ask_host

        .balign 16
idt:    .set vector, 0
        .rept 32
        .word faults - start + 32 * vector, code64, 0x8e00, rom >> 16
        .quad 0
        .set vector, vector + 1
        .endr
gdt:    .quad 0, 0x00cf9b000000ffff, 0x00cf93000000ffff, 0x00af9b000000ffff
idt_register:
        .word 32 * 16 - 1
        .quad rom + idt - start
gdt_register:
        .word 4 * 8 - 1
        .long rom + gdt - start

        .code16
        .org 0xfff0                     # Where a processor begins.
        ljmp $rom >> 4, $0
        .org 0x10000
