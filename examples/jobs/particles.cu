struct Particles {
    float *x;
    int n;
    const float *v;
};

__global__ void advance(Particles particles, float dt) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < particles.n)
        particles.x[i] += dt * particles.v[i];
}
