#version 460 compatibility
layout(pixel_center_integer) in vec4 gl_FragCoord;
struct Material { sampler2DRect rectangle; float scale; };
uniform Material materials[2];
uniform sampler2DShadow depth;
uniform samplerCubeArrayShadow cubes;
uniform isampler2DMSArray samples;
uniform usamplerBuffer table;
flat in int pick;
centroid in vec4 at[2];
layout(depth_greater) out float gl_FragDepth;
out vec4 color;

vec4 shade(Material material) {
    return textureProjGradOffset(material.rectangle, at[0], at[1].xy, at[1].zw, ivec2(1, -1)) * material.scale;
}

void main() {
    precise vec4 sum = shade(materials[pick]) * gl_FragCoord + texture(cubes, at[0], 0.5);
    if (sum.a < 0.0) discard;
    sum += textureGatherOffsets(depth, at[0].xy, 0.5, ivec2[](ivec2(0), ivec2(1), ivec2(2), ivec2(3)));
    sum += textureGatherOffset(materials[0].rectangle, at[0].xy, ivec2(pick), 2);
    sum += texelFetch(samples, textureSize(samples), gl_SampleID) + texelFetch(table, textureSize(table) - 1);
    sum.xy += textureQueryLod(depth, interpolateAtOffset(at[pick].wz, dFdxFine(sum.xy)));
    gl_FragDepth = textureProj(depth, sum, 1.0);
    color = sum;
}
