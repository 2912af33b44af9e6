from tests.harness.commands import generate


def assert_uses(model, folder, *kernels):
    source, header = folder / "model.onnx", folder / "model.hxx"
    source.write_bytes(model.proto.SerializeToString())
    generate(source, header)
    text = header.read_text()
    assert [kernel for kernel in kernels if f"rt::{kernel}" not in text] == []
