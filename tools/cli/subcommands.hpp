// `inspect`, `verify` and `bench`. Each prints its report, and throws if the model or a check fails.
#pragma once

#include "compiler/driver/generate.hpp"
#include "tools/cli/built_model.hpp"
#include "tools/cli/difference.hpp"
#include "tools/cli/samples.hpp"

namespace sofie::cli {

struct Inspect {
  std::filesystem::path model;
  Options options;
  bool json = false, dot = false;
};

/// What it takes to build a model and run it.
struct Trial {
  std::filesystem::path model;
  Options options;
  Toolchain toolchain;
  SampleOptions samples;
};

struct Verify : Trial {
  /// "evaluator", "tuned", "reference", "blas" or "cuda". If empty, the expected outputs, or else the evaluator.
  std::string against;
  Tolerance tolerance;
  bool layers = false;
};

struct Bench : Trial {
  double seconds = 1;
  int workers = 1;
};

void execute(const Inspect& command);
void execute(const Verify& command);
void execute(const Bench& command);

}  // namespace sofie::cli
