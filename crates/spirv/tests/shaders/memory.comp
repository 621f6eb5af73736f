#version 460
layout(local_size_x = 4) in;
struct Item { bool flag; bvec2 pair; mat2x3 basis; double weight[2]; };
layout(std140, row_major, binding = 0) uniform Source { Item item; int pick; } source[2][2];
layout(std430, binding = 0) coherent buffer Target { uvec2 count; Item items[]; };
layout(r32i, binding = 0) uniform iimage2DArray heights[2];
layout(binding = 0) uniform atomic_uint visits;
writeonly uniform imageBuffer marks;
shared vec4 scratch[4];

int classify(inout Item item, out float rest) {
    switch (source[0][1].pick) {
    case 0:
    case 1: item.flag = !item.flag;
    default: rest = modf(item.basis[1].z, item.basis[0].x); break;
    case 7: return 2;
    }
    return int(item == source[1][source[0][0].pick].item);
}

void main() {
    const float table[3] = float[](1.0, 2.0, 4.0);
    uint own = gl_LocalInvocationIndex;
    scratch[own].zyx[own] = table[own];
    barrier();
    for (int i = 0; i < items.length(); i++) {
        float rest;
        items[i] = source[0][0].item;
        switch (classify(items[i], rest)) {
        case 0: continue;
        case 1: imageStore(marks, i, scratch[i] * rest);
        }
        if (imageAtomicMax(heights[i], ivec3(own), i) > 3) break;
        atomicCompSwap(count.y, atomicCounterDecrement(visits), own);
    }
    memoryBarrier();
}
