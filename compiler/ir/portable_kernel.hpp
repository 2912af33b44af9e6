// A function of the runtime that both the evaluator and generated code call: the way in for the long tail of operators.
//
// Its signature is `void name(Range items, const Input*..., Output*..., Index arguments...)`. Tensors are dense and
// row-major, and outputs start out undefined. It may be a template, if its types can be deduced. It neither throws nor
// allocates: scratch memory is one more output, and a size that depends on data is an output for `read_dims`.
// Items must be independent, since any split of them may run on several threads.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "compiler/ir/tensor.hpp"
#include "runtime_templates/core/base.hpp"

namespace sofie {

struct PortableKernel {
  std::string name;    ///< In the runtime's namespace.
  std::string header;  ///< "runtime_templates/kernels/determinant.hpp"
  /// `tensors` are the inputs, then the outputs.
  std::function<void(std::int64_t items, std::span<const Tensor> tensors, const Ints& arguments)> run;
  bool needs_host = false;  ///< It calls the standard library, which a GPU lacks.

  bool operator==(const PortableKernel& other) const { return name == other.name; }
};

template <class... Parameters>
PortableKernel portable_kernel(std::string name, std::string header,
                               void (*function)(sofie_runtime::Range, Parameters...)) {
  const auto run = [function](std::int64_t items, std::span<const Tensor> tensors, const Ints& arguments) {
    std::size_t next_tensor = 0, next_argument = 0;
    const auto next = [&]<class P>(std::type_identity<P>) -> P {
      if constexpr (std::is_pointer_v<P>) {
        return tensors[next_tensor++].as<std::remove_pointer_t<P>>().data();
      } else {
        return arguments.at(next_argument++);
      }
    };
    // Braces fix the order of evaluation.
    std::apply(function, std::tuple<sofie_runtime::Range, Parameters...>{sofie_runtime::Range{0, items},
                                                                         next(std::type_identity<Parameters>{})...});
  };
  return {std::move(name), std::move(header), run};
}

/// Lets a weight file hold a vector of another length than the model's, such as the table of a forest. Only portable
/// kernels may read such a table, and they find its sizes in it. When it is loaded, the runtime's
/// `function(const T* table, Index length, Index arguments...)` fails unless they can do so safely.
struct TableCheck {
  std::string function, header;
  Ints arguments;

  bool operator==(const TableCheck&) const = default;
};

}  // namespace sofie
