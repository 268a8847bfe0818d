"""Dense ReLU networks. Only `torch_network` imports PyTorch, and only a fit imports it.

architecture    the layers that the user asks for, their defaults and their limits
learner         `architecture: mlp`
batches         the order in which the training rows are read
epochs          the training loop, with early stopping
torch_network   the layers and their optimiser, in PyTorch
predictor       the fitted layers, in numpy
"""
