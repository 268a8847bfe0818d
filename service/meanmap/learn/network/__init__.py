"""Dense ReLU networks under weak supervision. Only `weights` imports PyTorch, and only a fit imports it.

architecture   what the user asks for, and its defaults
batches        what is held out, and the order in which the rest is read
terms          each kind of loss, as slopes in the scores
weights        the layers and their optimiser, in PyTorch
epochs         the training loop, with early stopping
unknown_noise  T, from networks fitted to the noisy labels
"""
