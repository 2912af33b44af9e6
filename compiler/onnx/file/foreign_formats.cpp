#include "compiler/onnx/file/foreign_formats.hpp"

namespace sofie::onnx {
namespace {

struct Format {
  std::size_t position;
  std::string_view magic;
  std::string_view mention;  ///< Must also occur near the start, such as an archive's first file name.
  const char *name, *advice;
};

constexpr const char* from_pytorch = "load it in PyTorch, and convert it with torch.onnx.export";
constexpr const char* from_keras = "load it in Keras, and convert it with model.export(path, format=\"onnx\")";

// The first that fits counts.
constexpr Format formats[] = {
    {0, "version https://git-lfs", "", "a Git LFS pointer", "fetch the file itself with 'git lfs pull'"},
    {0, "PK\3\4", "data.pkl", "a PyTorch file", from_pytorch},
    {0, "PK\3\4", "/data/", "a PyTorch file", from_pytorch},
    {0, "\x80\2\x8a\nl\xfc\x9c", "", "a PyTorch file", from_pytorch},
    {0, "PK\3\4", "metadata.json", "a Keras file", from_keras},
    {0, "\x89HDF", "", "an HDF5 file, as Keras writes them", from_keras},
    {0, "PK\3\4", "", "a zip archive", "unpack it, and name the .onnx file inside"},
    {0, "\x1f\x8b", "", "compressed with gzip", "unpack it, and name the .onnx file inside"},
    {0, "\x80", "", "a Python pickle", "load it in Python, and convert it with torch.onnx.export or skl2onnx"},
    {4, "TFL3", "", "a TensorFlow Lite model", "convert it with tf2onnx"},
    {4, "ORTM", "", "in ONNX Runtime's own format", "use the .onnx file that it was made from"},
    {8, "{\"", "data_offsets", "a safetensors file, which has weights but no graph", "export the model to ONNX"},
    {0, "<", "html", "a web page", "download the raw file, not the page that shows it"}};

}  // namespace

Error not_a_model(std::string_view start) {
  if (start.empty()) return invalid("this is not an ONNX model: the file is empty");
  for (const Format& format : formats)
    if (format.position < start.size() && start.substr(format.position).starts_with(format.magic) &&
        start.find(format.mention) != std::string_view::npos)
      return invalid("this is not an ONNX model: it is {}", format.name).hint(format.advice);
  return invalid("this is not an ONNX model, or it is corrupt or truncated").hint("check that it was copied in full");
}

}  // namespace sofie::onnx
