"""A tree model as C, JSON, ONNX, PMML or SQL."""
