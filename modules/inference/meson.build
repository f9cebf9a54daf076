# Kernels whose memory the library must find in their PTX.
