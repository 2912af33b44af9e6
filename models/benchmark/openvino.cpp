// OpenVINO at its fastest, behind the entry points of tests/harness/shim.py: called from C++, in float32, and compiled
// for the very shapes of the inputs, which are wrapped once. It reads model.onnx from the working directory.
#include <algorithm>
#include <map>
#include <openvino/openvino.hpp>

#include "tests/harness/shim.hpp"

namespace {

struct Peer {
  ov::Core core;
  std::shared_ptr<ov::Model> model = core.read_model("model.onnx");
  ov::InferRequest request;

  void compile_for(const shim::Tensor* in) {
    const auto shape_of = [&](std::size_t i) { return ov::Shape(in[i].shape, in[i].shape + in[i].rank); };
    std::map<std::size_t, ov::PartialShape> shapes;
    for (std::size_t i = 0; i < model->inputs().size(); ++i) shapes[i] = shape_of(i);
    model->reshape(shapes);
    request = core.compile_model(model, "CPU", ov::hint::inference_precision(ov::element::f32),
                                 ov::hint::dynamic_quantization_group_size(0), ov::inference_num_threads(THREADS),
                                 ov::num_streams(1), ov::hint::enable_cpu_pinning(false))
                  .create_infer_request();
    for (std::size_t i = 0; i < shapes.size(); ++i)
      request.set_input_tensor(i, {model->input(i).get_element_type(), shape_of(i), const_cast<void*>(in[i].data)});
  }
};

void describe(const ov::Tensor& result, shim::Tensor& out) {
  const ov::element::Type type = result.get_element_type();
  const ov::Shape shape = result.get_shape();
  const bool is_signed = type.is_signed() && type != ov::element::boolean;
  const char kind = type.is_real() ? 'f' : is_signed ? 'i' : 'u';
  out = {result.data(), kind, static_cast<std::int64_t>(type.size()), static_cast<std::int64_t>(shape.size()), {}};
  std::copy(shape.begin(), shape.end(), out.shape);
}

}  // namespace

extern "C" const char* create_peer(void** handle) try {
  *handle = new Peer;
  return nullptr;
} catch (const std::exception& error) {
  return shim::keep(error.what());
}

extern "C" const char* run_peer(void* handle, const shim::Tensor* in, shim::Tensor* out, long repeats) try {
  Peer& peer = *static_cast<Peer*>(handle);
  if (!peer.request) peer.compile_for(in);
  while (repeats--) peer.request.infer();
  for (std::size_t i = 0; i < peer.model->get_output_size(); ++i) describe(peer.request.get_output_tensor(i), out[i]);
  return nullptr;
} catch (const std::exception& error) {
  return shim::keep(error.what());
}
