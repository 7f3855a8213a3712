"""Adaptation, fine-tuning, self-training and ONNX export."""
