"""Neural networks. Only the `torch_` modules import PyTorch, and only a fit imports those.

learner          what the architectures share, from the request to the `Fit`
epochs           the training loop, with early stopping
batches          the order in which the training rows are read
torch_network    what that loop asks of a network
torch_optimisers Adam and Muon

mlp              `architecture: mlp`, with its options in `architecture` and its numpy form in `predictor`
resnet           `architecture: resnet`, with its layers in `resnet_predictor`
sequences        `architecture: word_embedding` and `lstm`, with theirs in `sequence_predictors`
graph_predictor  how those three are stored, and scored by ONNX Runtime

torch_mlp, torch_resnet, torch_sequences   the layers in PyTorch; the last two are trained by `torch_module`
"""
