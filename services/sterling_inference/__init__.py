"""Embeddings, the quick learner and silver labels, on ONNX Runtime."""
