"""`fanfold ranker`: a RankerService that runs an ONNX model."""
