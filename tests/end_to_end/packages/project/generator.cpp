// generator MODEL [OPTION...] prints the names of the files that the library makes, and then the header.
#include <cstdio>
#include <sofie_gen/generate.hpp>

int main(int argc, char** argv) try {
  const std::vector<sofie_gen::File> files = sofie_gen::generate(argv[1], {argv + 2, argv + argc});
  for (const sofie_gen::File& file : files) std::printf("%s ", file.path.c_str());
  std::printf("\n%s", files[0].bytes.c_str());
} catch (const std::invalid_argument& error) {
  std::printf("wrong option: %s", error.what());
} catch (const std::runtime_error& error) {
  std::printf("bad model: %s", error.what());
}
