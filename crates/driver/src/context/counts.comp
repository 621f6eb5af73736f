// Copies up to three counts, and clamps each to its limit.

layout(local_size_x = 3) in;
layout(std430) readonly buffer Source { uint source[]; };
layout(std430) writeonly buffer Clamped { uint clamped[3]; };
layout(std140) uniform Parameters { uvec3 limits; uint first; };

void main() {
    uint index = gl_LocalInvocationIndex;
    clamped[index] = limits[index] == 0u ? 0u : min(source[first + index], limits[index]);
}
