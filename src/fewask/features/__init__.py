"""Tables, texts and images as vectors and kernels."""
