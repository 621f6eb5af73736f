// Clears, blits and YUV conversion. SOURCE, NUMERIC_TYPE and ASPECT are the values of MetaSource, NumericType and Aspect.
// LOCATION is the index of the color attachment.
#define CONSTANT 0
#define LINE 1
#define PLANE 2
#define VOLUME 3
#define RESOLVED 4
#define YUV 6
#define COLOR 0
#define DEPTH 1

#if NUMERIC_TYPE == 0
#define TEXEL vec4
#define FROM_BITS uintBitsToFloat
#define SAMPLER(shape) sampler##shape
#elif NUMERIC_TYPE == 1
#define TEXEL ivec4
#define FROM_BITS ivec4
#define SAMPLER(shape) isampler##shape
#else
#define TEXEL uvec4
#define FROM_BITS uvec4
#define SAMPLER(shape) usampler##shape
#endif

layout(std140) uniform Parameters {
    uvec4 value;
    // The source position is `start` at `origin`, and moves by `step` with each pixel.
    vec2 origin, start, step;
    vec2 size;
    float slice;
    uint samples;
    // A stencil blit writes one bit in each draw, where the source has it. Zero writes everywhere.
    uint stencil_bit;
    bool filtered;
    // These map a luma position to a chroma texture coordinate.
    vec2 chroma_scale, chroma_offset;
    mat3x4 rgb_matrix;
} p;

#if SOURCE == LINE
uniform SAMPLER(1D) source;
#elif SOURCE == PLANE
uniform SAMPLER(2D) source;
#elif SOURCE == VOLUME
uniform SAMPLER(3D) source;
#elif SOURCE == YUV
uniform sampler2D source, chroma[2];
#elif SOURCE != CONSTANT
uniform SAMPLER(2DMS) source;
#endif

#if ASPECT == COLOR
layout(location = LOCATION) out TEXEL color;
#endif

TEXEL read_source() {
#if SOURCE == CONSTANT
    return FROM_BITS(p.value);
#else
    vec2 at = p.start + (floor(gl_FragCoord.xy) + 0.5 - p.origin) * p.step;
    if (any(lessThan(at, vec2(0.0))) || any(greaterThanEqual(at, p.size)))
        discard;
    ivec2 texel = ivec2(at);
#if SOURCE == LINE
    return p.filtered ? textureLod(source, at.x / p.size.x, 0.0) : texelFetch(source, texel.x, 0);
#elif SOURCE == PLANE
    return p.filtered ? textureLod(source, at / p.size, 0.0) : texelFetch(source, texel, 0);
#elif SOURCE == VOLUME
    float depth = float(textureSize(source, 0).z);
    return p.filtered ? textureLod(source, vec3(at / p.size, p.slice / depth), 0.0)
                      : texelFetch(source, ivec3(texel, int(p.slice)), 0);
#elif SOURCE == YUV
    vec2 coordinate = at * p.chroma_scale + p.chroma_offset;
    vec4 luma = texelFetch(source, texel, 0);
    vec4 yuv = vec4(luma.x, textureLod(chroma[0], coordinate, 0.0).x, textureLod(chroma[1], coordinate, 0.0).x, 1.0);
    return vec4(clamp(yuv * p.rgb_matrix, 0.0, 1.0), luma.w);
#elif SOURCE != RESOLVED
    return texelFetch(source, texel, gl_SampleID);
#elif NUMERIC_TYPE == 0 && ASPECT == COLOR
    vec4 sum = vec4(0.0);
    for (uint i = 0u; i < p.samples; i++)
        sum += texelFetch(source, texel, int(i));
    return sum / float(p.samples);
#else
    return texelFetch(source, texel, 0);
#endif
#endif
}

void main() {
#if ASPECT == COLOR
    color = read_source();
#elif ASPECT == DEPTH
    gl_FragDepth = read_source().x;
#else
    if ((read_source().x & p.stencil_bit) != p.stencil_bit)
        discard;
#endif
}
