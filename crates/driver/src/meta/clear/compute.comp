// Stores one color to every sample of a rectangle of an image.

layout(local_size_x = 16, local_size_y = 16) in;
#ifdef MULTISAMPLED
writeonly uniform image2DMS destination;
#else
writeonly uniform image2D destination;
#endif

layout(std140) uniform Parameters {
    vec4 color;
    ivec2 size;
    int sample_count;
};

void main() {
    ivec2 position = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(position, size)))
        return;
#ifdef MULTISAMPLED
    for (int sample_index = 0; sample_index < sample_count; sample_index++)
        imageStore(destination, position, sample_index, color);
#else
    imageStore(destination, position, color);
#endif
}
