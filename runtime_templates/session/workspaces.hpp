// A Session's workspaces: its own, and one for each thread that makes const calls.
//
// A thread finds its workspace without writing to anything that another reads, so calls do not slow each other down.
#pragma once

#include <atomic>
#include <cerrno>

#include "runtime_templates/session/counter.hpp"
#include "runtime_templates/session/memory.hpp"

namespace sofie_runtime {

/// Differs between live threads, and is often reused once one has ended. It needs neither <thread> nor thread-local
/// storage of our own, which interpreters and unloaded libraries handle badly.
inline std::uintptr_t thread_identity() { return reinterpret_cast<std::uintptr_t>(&errno); }

/// Any number of threads may borrow, copy and ask for the size at once.
template <class Workspace>
class Workspaces {
  struct Entry {
    Entry(std::uintptr_t its_thread, const Workspace& pattern) : thread(its_thread), workspace(pattern) {}

    // Other threads read these on the way to their own entries.
    std::uintptr_t thread;
    Entry* next = nullptr;

    alignas(cache_line) std::atomic<bool> is_lent{true};
    Counter bytes;
    Workspace workspace;
  };

 public:
  class Loan {
   public:
    explicit Loan(Entry& entry) : entry_(entry) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      entry_.bytes.set(entry_.workspace.size());
      entry_.is_lent.store(false, std::memory_order_release);
    }

    Workspace& operator*() const { return entry_.workspace; }
    Workspace* operator->() const { return &entry_.workspace; }

   private:
    Entry& entry_;
  };

  Workspaces() = default;
  Workspaces(const Workspaces& other) : own(other.own) {}
  Workspaces(Workspaces&& other) noexcept : own(std::move(other.own)) { take_entries(other); }
  Workspaces& operator=(Workspaces other) noexcept {
    change() = std::move(other.own);
    take_entries(other);
    return *this;
  }
  ~Workspaces() { drop_entries(); }

  /// A thread that enters again, as a scheduler may make it while it waits, gets a further one.
  Loan borrow() {
    const std::uintptr_t thread = thread_identity();
    std::atomic<Entry*>& list = lists_[std::uint64_t{thread} * 0x9e3779b97f4a7c15 >> (64 - list_bits)];
    for (Entry* entry = list.load(std::memory_order_acquire); entry != nullptr; entry = entry->next) {
      if (entry->thread != thread || entry->is_lent.load(std::memory_order_acquire)) continue;
      entry->is_lent.store(true, std::memory_order_relaxed);
      return Loan(*entry);
    }
    return Loan(add_entry(list, thread));
  }

  /// For changing the settings. The threads' workspaces are copied from it anew.
  Workspace& change() {
    drop_entries();
    return own;
  }

  std::size_t size() const {
    std::size_t bytes = own.size();
    for (const std::atomic<Entry*>& list : lists_)
      for (const Entry* entry = list; entry != nullptr; entry = entry->next)
        bytes += static_cast<std::size_t>(entry->bytes.get());
    return bytes;
  }

  Workspace own;  ///< Of the calls that are not const.

 private:
  static constexpr int list_bits = 6;

  SOFIE_NOINLINE Entry& add_entry(std::atomic<Entry*>& list, std::uintptr_t thread) {
    auto* const entry = new Entry(thread, own);
    while (!list.compare_exchange_weak(entry->next, entry)) {
    }
    return *entry;
  }

  void take_entries(Workspaces& other) {
    for (int i = 0; i < 1 << list_bits; ++i) lists_[i].store(detach(other.lists_[i]), std::memory_order_relaxed);
  }

  SOFIE_NOINLINE void drop_entries() {
    for (std::atomic<Entry*>& list : lists_)
      for (Entry* next = detach(list); next != nullptr;) {
        // One that is still lent was in use, and perhaps half changed, when the process forked without its thread.
        if (Entry* const entry = std::exchange(next, next->next); !entry->is_lent) delete entry;
      }
  }

  /// No other thread may be using the list.
  static Entry* detach(std::atomic<Entry*>& list) {
    Entry* const first = list.load(std::memory_order_relaxed);
    list.store(nullptr, std::memory_order_relaxed);
    return first;
  }

  std::atomic<Entry*> lists_[1 << list_bits] = {};
};

}  // namespace sofie_runtime
