// Gives ROOT's interpreter a model at the speed of compiled code.
//
//   root [0] #include <sofie_gen/root.hpp>
//   root [1] sofie_gen::load("tagger.onnx");
//   root [2] const sofie_gen::Model<SOFIE_tagger::Session> tagger;
//
// The Python package builds and caches the library. Its `sofie_gen.root.load` ends in `attach` too.
#ifndef SOFIE_GEN_ROOT_HPP
#define SOFIE_GEN_ROOT_HPP

#include <TInterpreter.h>
#include <TSystem.h>
#include <dlfcn.h>

#include <cstdio>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "rdataframe.hpp"

namespace sofie_gen {
namespace detail {

#if defined(__CLING__)

// The interpreter keeps the first copy that it compiles of an inline function. So these uses, which never run, give
// unoptimised inputs optimised copies of what surrounds a call. Nothing melts into an `optnone` function.

struct UseOutputs {
  template <class... Outputs>
  __attribute__((optnone)) void operator()(const Outputs&... outputs) const {
    ((outputs[0], outputs.data(), outputs.size(), outputs.begin(), outputs.end(), outputs.to_vector()), ...);
    (ToColumn::copy(outputs)[0], ...);
  }
};

template <class Session>
struct UseCall {
  template <class... Inputs>
  __attribute__((optnone)) void operator()(const Inputs&...) const {
    Session::visit_outputs(session.run(Inputs(nullptr, {0, 0U, 0L, 0UL})...), UseOutputs{});
  }

  Session& session;
};

/// Models with sequences or optional values have no visitors.
template <class Session, class = void>
struct UseInterface {};
template <class Session>
struct UseInterface<Session, decltype(Session::visit_inputs(std::declval<UseCall<Session>>()))> {
  static void use(Session& session) { Session::visit_inputs(UseCall<Session>{session}); }
  /// Machine code is made when something first runs, at the level of that time. So something runs now.
  static inline const bool is_compiled = [] {
    [[maybe_unused]] auto* volatile const address = &use;
    return true;
  }();
};

#endif

inline bool is_declared(const std::string& scope) {
  ClassInfo_t* const found = gInterpreter->ClassInfo_Factory(scope.c_str());
  const bool is_valid = gInterpreter->ClassInfo_IsValid(found);
  gInterpreter->ClassInfo_Delete(found);
  return is_valid;
}

/// The word that follows `lead` in the header.
inline std::string name_after(const std::string& header, const std::string& lead) {
  const std::size_t found = header.find(lead);
  if (found == std::string::npos) throw std::runtime_error("sofie_gen: a header in the cache is damaged");
  const std::size_t first = found + lead.size();
  return header.substr(first, header.find(' ', first) - first);
}

/// Loads the library of a split header, and declares the header. Returns the model's namespace.
inline std::string attach(const std::string& header_file, const std::string& library) {
  std::ostringstream text;
  text << std::ifstream(header_file).rdbuf();
  const std::string header = text.str(), scope = "SOFIE_" + name_after(header, "\nnamespace SOFIE_");
  // The library's folder is named by all that it was built from, such as the headers of custom operators.
  const std::string build = scope + "::build_" + gSystem->BaseName(gSystem->GetDirName(library.c_str()));
  if (is_declared(build)) return scope;
  if (is_declared(scope))
    throw std::runtime_error("sofie_gen: this process has another model or header in " + scope +
                             ", which the interpreter cannot replace; choose another name, or restart the process");

  // gSystem->Load would take all libraries of one name for the same.
  if (dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL) == nullptr)
    throw std::runtime_error(std::string("sofie_gen: ") + dlerror());
  const std::string uses = "template struct sofie_gen::detail::UseInterface<" + scope + "::Session>;";
  const std::string mark = "namespace " + build + " {}";
  const char* const own_file = "#include \"" __FILE__ "\"\n";  // The caller may be compiled code.
  gSystem->Load("libROOTVecOps");
  if (!gInterpreter->Declare(("#pragma cling optimize(2)\n" + (own_file + header) + uses + mark).c_str()))
    throw std::runtime_error("sofie_gen: the interpreter refused " + header_file);
  return scope;
}

inline std::string shell_word(const std::string& text) {
  std::string word = " '";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

}  // namespace detail

/// Declares SOFIE_<name>::Session for the inputs that follow, with a library that is compiled unless the cache has it.
/// `options` are words for sofie-gen, such as {"--name", "tagger", "--reproducible"}. Throws if that fails.
inline void load(const std::string& model_file, const std::vector<std::string>& options = {}) {
  const char* const chosen = gSystem->Getenv("SOFIE_GEN_PYTHON");
  const std::string python = chosen != nullptr && *chosen != 0 ? chosen : "python3";
  std::string command = detail::shell_word(python) + " -m sofie_gen.root";
  for (const std::string& word : {std::string(gSystem->GetBuildCompiler()), model_file})
    command += detail::shell_word(word);
  for (const std::string& word : options) command += detail::shell_word(word);

  std::string output;
  FILE* const pipe = gSystem->OpenPipe(command.c_str(), "r");
  for (int letter = 0; pipe != nullptr && (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
  const bool has_failed = pipe == nullptr || gSystem->ClosePipe(pipe) != 0;
  if (has_failed && output.empty())
    throw std::runtime_error("sofie_gen::load needs the Python package sofie_gen, and '" + python +
                             "' could not run it; SOFIE_GEN_PYTHON names another Python");
  if (has_failed) throw std::runtime_error(output);
  const std::size_t separator = output.find('\0');
  detail::attach(output.substr(0, separator), output.substr(separator + 1));
}

}  // namespace sofie_gen

#endif
