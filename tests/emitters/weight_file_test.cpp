#include "emitters/weights/weight_file.hpp"

#include "runtime_templates/weights/file_stamp.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/temporary_folder.hpp"

namespace sofie {

TEST_CASE("a file's stamp shows one changed weight, though its size and its time stay") {
  const WeightStorage storage = GENERATE(WeightStorage::safetensors, WeightStorage::dat);
  const TemporaryFolder folder;
  const auto stamp_with = [&](double changed) {
    Graph graph;
    for (int layer = 0; layer < 50; ++layer) {
      std::vector<double> values(1000, 1);
      if (layer == 10) values[500] = changed;
      graph.add(op::Parameter{fmt::format("{}.weight", layer), Tensor::from_doubles(DType::f32, {1000}, values)}, {},
                Type{DType::f32, {1000}});
    }
    std::string bytes = WeightFile(graph).bytes(storage, std::string(255, 'h'));
    // The character codes of a hash may have more or fewer digits.
    if (storage == WeightStorage::dat) bytes.insert(0, 200000 - bytes.size(), ' ');
    const std::string file = folder.write("weights", bytes);
    std::filesystem::last_write_time(file, std::filesystem::file_time_type());
    return sofie_runtime::FileStamp(file);
  };
  CHECK(stamp_with(2) == stamp_with(2));
  CHECK_FALSE(stamp_with(2) == stamp_with(3));
}

}  // namespace sofie
