#include "compiler/ir/error.hpp"
#include "tools/cli/npy.hpp"

#if defined(SOFIE_GEN_HAS_LIBZIP)
#include <zip.h>

namespace sofie::cli {
namespace {

std::shared_ptr<zip_t> open_archive(const std::filesystem::path& path) {
  zip_t* const archive = zip_open(path.c_str(), ZIP_RDONLY, nullptr);
  if (archive == nullptr)
    throw invalid("{}", std::filesystem::exists(path) ? "this is not a .npz file" : "there is no such file");
  return {archive, zip_discard};
}

}  // namespace

std::set<std::string> arrays_in_npz(const std::filesystem::path& path) {
  const std::shared_ptr<zip_t> archive = open_archive(path);
  std::set<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i)
    if (const std::string name = zip_get_name(archive.get(), i, 0); name.ends_with(".npy"))
      names.insert(name.substr(0, name.rfind('.')));
  return names;
}

Tensor load_from_npz(const std::filesystem::path& path, const std::string& name) try {
  const std::shared_ptr<zip_t> archive = open_archive(path);
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen(archive.get(), (name + ".npy").c_str(), 0),
                                                                zip_fclose);
  if (!file) throw invalid("{}", zip_strerror(archive.get()));
  std::string bytes, piece(1 << 16, '\0');
  while (const zip_int64_t count = zip_fread(file.get(), piece.data(), piece.size())) {
    if (count < 0) throw invalid("{}", zip_file_strerror(file.get()));
    bytes.append(piece, 0, count);
  }
  return parse_npy(bytes);
} catch (const Error& error) {
  throw error.within("array '" + name + "'");
}

}  // namespace sofie::cli
#else
namespace sofie::cli {

std::set<std::string> arrays_in_npz(const std::filesystem::path& /*path*/) {
  throw unsupported("this sofie-gen was built without libzip, so it cannot read .npz files")
      .hint("unzip the file, which holds .npy files");
}

Tensor load_from_npz(const std::filesystem::path& /*path*/, const std::string& name) {
  throw internal_error("no archive can have listed '{}'", name);
}

}  // namespace sofie::cli
#endif
