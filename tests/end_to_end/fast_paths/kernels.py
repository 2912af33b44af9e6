from tests.harness.commands import generate


def header_of(model, folder, *flags):
    source, header = folder / "model.onnx", folder / "model.hxx"
    source.write_bytes(model.proto.SerializeToString())
    generate(source, header, flags)
    return header.read_text()


def assert_uses(model, folder, *kernels):
    text = header_of(model, folder)
    assert [kernel for kernel in kernels if f"rt::{kernel}" not in text] == []
