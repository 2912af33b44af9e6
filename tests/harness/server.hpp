// Serves one Session over the standard streams, in a program that is emulated. See emulation.py.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <string>
#include <vector>

#include "tests/harness/program.hpp"

namespace shim {

/// The end of the requests is the end of the program.
inline void receive(void* data, std::size_t size) {
  if (std::fread(data, 1, size, stdin) != size) std::exit(0);
}

/// Receives read-only bytes that end at an unreadable page, so that writing them or reading past them crashes.
class FencedBytes {
 public:
  explicit FencedBytes(std::size_t count) : size_((count / page_ + 2) * page_) {
    pages_ = static_cast<char*>(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (pages_ == MAP_FAILED) std::exit(2);
    char* fence = pages_ + size_ - page_;
    receive(data_ = fence - count, count);
    if (mprotect(pages_, size_, PROT_READ) != 0 || mprotect(fence, page_, PROT_NONE) != 0) std::exit(2);
  }
  FencedBytes(const FencedBytes&) = delete;
  ~FencedBytes() { munmap(pages_, size_); }

  const char* data() const { return data_; }

 private:
  std::size_t page_ = static_cast<std::size_t>(getpagesize()), size_;
  char *pages_, *data_;
};

/// The message of an exception or else the outputs follow it, in `size` bytes.
struct Reply {
  std::int64_t size;
  bool threw, invalid, division_by_zero, overflow;
};

/// A request is a count and so many inputs, each a Tensor followed by its elements.
inline void answer_request(const Model& model, void*& session) {
  std::size_t count = 0;
  receive(&count, sizeof count);
  std::vector<Tensor> inputs(count), outputs(model.output_count);
  std::deque<FencedBytes> elements;
  for (Tensor& tensor : inputs) {
    receive(&tensor, sizeof tensor);
    tensor.data = elements.emplace_back(byte_count(tensor)).data();
  }

  std::feclearexcept(FE_ALL_EXCEPT);
  const char* error = session == nullptr ? model.create(&session) : nullptr;
  if (error == nullptr) error = model.run(session, inputs.data(), outputs.data(), 1);
  const auto raised = [](int flag) { return std::fetestexcept(flag) != 0; };
  Reply reply{0, error != nullptr, raised(FE_INVALID), raised(FE_DIVBYZERO), raised(FE_OVERFLOW)};

  std::string body = reply.threw ? error : "";
  for (std::size_t i = 0; !reply.threw && i < outputs.size(); ++i) {
    body.append(reinterpret_cast<const char*>(&outputs[i]), sizeof(Tensor));
    body.append(static_cast<const char*>(outputs[i].data), byte_count(outputs[i]));
  }
  reply.size = static_cast<std::int64_t>(body.size());
  std::fwrite(&reply, sizeof reply, 1, stdout);
  std::fwrite(body.data(), 1, body.size(), stdout);
  std::fflush(stdout);
}

/// The argument is a position in `models`.
[[noreturn]] inline void serve(const Model* models, char** argv) {
  for (void* session = nullptr;;) answer_request(models[std::atoi(argv[1])], session);
}

}  // namespace shim
