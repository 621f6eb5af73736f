// Converts rows of pixels between two layouts. Each invocation assembles whole words of the destination.
// The arithmetic is exact, so the results are those of the CPU's conversion on every device.

layout(local_size_x = GROUP_SIZE) in;
#ifdef SAMPLES_IMAGE
uniform sampler2D source;
#else
layout(std430) readonly buffer Source { uint source[]; };
#endif
layout(std430) buffer Destination { uint destination[]; };

struct Rows {
    // The position and the size in bits of the field for each destination channel. An absent field has size 0.
    // The position in a sampled texel is the index of its channel.
    uvec4 shifts, sizes;
    uint offset, row_stride, pixel_bytes;
    bool is_float;
};

layout(std140) uniform Parameters {
    Rows from, to;
    // The values of the channels that have no source field.
    uvec4 constants;
    // Of the destination: the size of a row, and the distance from the first row's start to the last row's end.
    uint row_bytes, span_bytes;
    // The first texel of a sampled source.
    uvec2 origin;
};

#ifdef SAMPLES_IMAGE
#define SourcePixel vec4
#else
// The address of its first byte.
#define SourcePixel uint
#endif

const uint FLOAT_ONE = 0x3f800000u;
const uint FLOAT_INFINITY = 0x7f800000u;
const float HALF_DENORMAL_SCALE = 16777216.0;

uint get_mask(uint size) { return 0xffffffffu >> (32u - size); }

// The binary expansion of value / (2^size - 1) repeats the bits of value.
uint convert_unorm_to_float(uint value, uint size) {
    if (value == 0u)
        return 0u;
    uint top_bit = uint(findMSB(value));
    uint fraction = value << (31u - top_bit);
    for (uint period = size; period < 32u; period *= 2u)
        fraction |= fraction >> period;
    return ((126u + top_bit - size) << 23) + (fraction >> 8) + (fraction >> 7 & 1u);
}

uint convert_float_to_unorm(uint value, uint size) {
    // Negative numbers and NaN are above infinity.
    if (value >= FLOAT_ONE)
        return value > FLOAT_INFINITY ? 0u : get_mask(size);
    uint high, low;
    umulExtended(value << 8 | 0x80000000u, get_mask(size) * 2u, high, low);
    return ((high >> min(126u - (value >> 23), 31u)) + 1u) >> 1;
}

// The built-in half conversions may flush denormals, and may round toward zero.
uint convert_half_to_float(uint value) {
    uint magnitude = value & 0x7fffu;
    uint result = magnitude < 0x400u ? floatBitsToUint(float(magnitude) * (1.0 / HALF_DENORMAL_SCALE))
        : magnitude < 0x7c00u ? (magnitude << 13) + 0x38000000u
        : magnitude << 13 | (magnitude == 0x7c00u ? FLOAT_INFINITY : 0x7fc00000u);
    return result | (value & 0x8000u) << 16;
}

uint convert_float_to_half(uint value) {
    uint magnitude = value & 0x7fffffffu;
    uint result = magnitude < 0x38800000u ? uint(roundEven(uintBitsToFloat(magnitude) * HALF_DENORMAL_SCALE))
        : magnitude < 0x47800000u ? (magnitude - 0x38000000u + 0xfffu + (magnitude >> 13 & 1u)) >> 13
        : magnitude <= FLOAT_INFINITY ? 0x7c00u : 0x7e00u | magnitude >> 13 & 0x3ffu;
    return result | value >> 16 & 0x8000u;
}

#ifdef SAMPLES_IMAGE
SourcePixel find_pixel(uint column, uint row) { return texelFetch(source, ivec2(origin + uvec2(column, row)), 0); }

uint read_field(SourcePixel pixel, uint position, uint size) {
    return uint(pixel[position] * float(get_mask(size)) + 0.5);
}
#else
SourcePixel find_pixel(uint column, uint row) { return from.offset + row * from.row_stride + column * from.pixel_bytes; }

// No field spans two words.
uint read_field(SourcePixel pixel, uint position, uint size) {
    uint shift = pixel % 4u * 8u + position;
    return source[pixel / 4u + shift / 32u] >> shift % 32u & get_mask(size);
}
#endif

// Returns the destination's value of `channel` for `pixel`.
uint convert_channel(int channel, SourcePixel pixel) {
    uint size = from.sizes[channel], new_size = to.sizes[channel];
    if (size == 0u)
        return constants[channel];
    uint value = read_field(pixel, from.shifts[channel], size);
    if (from.is_float == to.is_float && size == new_size)
        return value;
    if (!from.is_float && !to.is_float)
        return (value * get_mask(new_size) + get_mask(size) / 2u) / get_mask(size);
    if (size < 32u)
        value = from.is_float ? convert_half_to_float(value) : convert_unorm_to_float(value, size);
    if (new_size < 32u)
        value = to.is_float ? convert_float_to_half(value) : convert_float_to_unorm(value, new_size);
    return value;
}

// Returns up to four bytes of the converted `pixel`, from its byte `first_byte` on.
uint convert_pixel(SourcePixel pixel, uint first_byte) {
    uint bits = 0u;
    for (int channel = 0; channel < 4; channel++) {
        int size = int(to.sizes[channel]), shift = int(to.shifts[channel] - first_byte * 8u);
        if (size > 0 && shift > -size && shift < 32)
            bits |= convert_channel(channel, pixel) << max(shift, 0) >> max(-shift, 0);
    }
    return bits;
}

void main() {
    for (uint start = gl_GlobalInvocationID.x * 4u; start < span_bytes; start += gl_NumWorkGroups.x * GROUP_SIZE * 4u) {
        uint bits = 0u, mask = 0u, byte_count;
        for (uint byte_index = 0u; byte_index < 4u && start + byte_index < span_bytes; byte_index += byte_count) {
            uint row = (start + byte_index) / to.row_stride, x = start + byte_index - row * to.row_stride;
            byte_count = 1u;
            if (x < row_bytes) {
                uint column = x / to.pixel_bytes, first_byte = x - column * to.pixel_bytes;
                byte_count = min(4u - byte_index, to.pixel_bytes - first_byte);
                bits |= convert_pixel(find_pixel(column, row), first_byte) << byte_index * 8u;
                mask |= get_mask(byte_count * 8u) << byte_index * 8u;
            }
        }
        uint index = (to.offset + start) / 4u;
        if (mask == 0xffffffffu)
            destination[index] = bits;
        else if (mask != 0u)
            destination[index] = destination[index] & ~mask | bits;
    }
}
