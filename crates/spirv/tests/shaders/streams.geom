#version 460
layout(triangles, invocations = 2) in;
layout(points, max_vertices = 2) out;
layout(xfb_buffer = 1, xfb_offset = 8, stream = 1) out dvec2 captured;

void main() {
    gl_Position = gl_in[gl_InvocationID].gl_Position;
    gl_PointSize = gl_in.length();
    gl_ViewportIndex = gl_Layer = gl_PrimitiveIDIn;
    EmitVertex();
    captured = inverse(dmat2(gl_in[0].gl_Position))[1];
    EmitStreamVertex(1);
    EndStreamPrimitive(1);
}
