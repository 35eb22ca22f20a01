"""What runs a model on ONNX Runtime straight from its publisher's files, with no PyTorch."""
