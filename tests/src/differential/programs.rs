//! Programs that hash every input into their color, and the operations that feed them.

use super::sequence::Sequence;
use super::textures::TEXTURE_COUNT;
use crate::harness::*;

const HEADER: &str =
    "#version 450 compatibility\n#extension GL_ARB_shader_draw_parameters : require\n";
const VERTEX: &str = "
    layout(location = 0) in uvec2 position;
    layout(location = 1) in uvec4 per_instance;
    layout(location = 2) in vec4 tint;
    layout(location = 0) flat out uint value;
    layout(location = 0) uniform uint vertex_uniforms[4];
    layout(std140, binding = 0) uniform VertexBlock { uvec4 vertex_block[2]; };
    layout(binding = 2) uniform usamplerBuffer texels;
    void main() {
        value = position.x * 7u + position.y + per_instance.x * 131u + uint(round(tint.y * 255.0)) * 977u;
        value = value * 33u + vertex_uniforms[position.x % 4u] + uint(VERTEX_INPUTS);
        gl_Position = vec4((vec2(position % 16u) + vec2(0.140625, 0.328125)) / 8.0 - 1.0, 0.0, 1.0);
    }";
const GEOMETRY: &str = "
    layout(triangles) in;
    layout(triangle_strip, max_vertices = 3) out;
    layout(location = 0) flat in uint inputs[];
    layout(location = 0) flat out uint value;
    void main() {
        for (int index = 0; index < 3; index++) {
            value = inputs[0] + inputs[1] + inputs[2] + uint(gl_PrimitiveIDIn);
            gl_Position = gl_in[index].gl_Position;
            EmitVertex();
        }
    }";
const FRAGMENT: &str = "
    layout(location = 0) flat in uint value;
    layout(location = 4) uniform uint fragment_uniform;
    layout(std140, binding = 1) uniform FragmentBlock { uvec4 fragment_block[5]; };
    layout(std430, binding = 0) readonly buffer Storage { uint storage[]; };
    layout(binding = 0) uniform sampler2D first_texture;
    layout(binding = 1) uniform sampler2D second_texture;
    out vec4 color;
    uint read_texture(sampler2D image, float level) {
        return packUnorm4x8(textureLod(image, gl_FragCoord.yx / 16.0 + 0.5, level));
    }
    void main() {
        uint hash = (value * 33u + fragment_uniform + uint(FRAGMENT_INPUTS)) * 2654435761u;
        hash ^= hash >> 15;
        if (DISCARDS && hash % 5u == 0u) discard;
        color = unpackUnorm4x8(hash);
    }";
const COMPUTE: &str = "#version 450
    layout(local_size_x = 8, local_size_y = 8) in;
    layout(location = 0) uniform uint addend;
    layout(std430, binding = 1) buffer Storage { uint storage[]; };
    layout(rgba8, binding = 0) uniform image2D image;
    void main() {
        ivec2 texel = ivec2(gl_LocalInvocationID.xy);
        uint sum = storage[gl_LocalInvocationIndex] += addend + packUnorm4x8(imageLoad(image, texel));
        imageStore(image, texel, unpackUnorm4x8(sum));
    }";

/// What one program reads besides its attributes and default-block uniforms.
pub struct Variation {
    vertex_inputs: &'static str,
    fragment_inputs: &'static str,
    discards: bool,
    pub has_geometry_stage: bool,
}

impl Variation {
    const fn new(vertex_inputs: &'static str, fragment_inputs: &'static str) -> Self {
        Self {
            vertex_inputs,
            fragment_inputs,
            discards: false,
            has_geometry_stage: false,
        }
    }

    pub fn reads_primitive_id(&self) -> bool {
        self.has_geometry_stage || self.fragment_inputs.contains("gl_PrimitiveID")
    }

    /// Such inputs have no defined value between `glBegin` and `glEnd`.
    pub fn reads_draw_numbering(&self) -> bool {
        self.vertex_inputs.contains("gl_")
    }
}

const VARIATIONS: [Variation; 8] = [
    Variation::new("0", "0"),
    Variation::new(
        "vertex_block[0].x + vertex_block[1].w",
        "fragment_block[0].y + fragment_block[4].z",
    ),
    Variation::new(
        "0",
        "read_texture(first_texture, 0.0) * 3u + read_texture(second_texture, 1.0)",
    ),
    Variation::new(
        "texelFetch(texels, int(position.y % 64u)).x",
        "storage[int(gl_FragCoord.x)]",
    ),
    Variation::new("gl_VertexID + gl_InstanceID * 64", "fragment_block[1].x"),
    Variation::new(
        "gl_DrawIDARB + gl_BaseInstanceARB * 64 + gl_BaseVertexARB * 4096",
        "0",
    ),
    Variation {
        discards: true,
        ..Variation::new("vertex_block[1].y", "gl_PrimitiveID")
    },
    Variation {
        has_geometry_stage: true,
        ..Variation::new("0", "read_texture(first_texture, 0.0)")
    },
];

pub struct Programs {
    graphics: [u32; VARIATIONS.len()],
    compute: u32,
    /// It reads fixed-function state, and has no fragment stage.
    pub legacy: u32,
}

fn create_graphics_program(variation: &Variation) -> u32 {
    let Variation {
        vertex_inputs,
        fragment_inputs,
        discards,
        has_geometry_stage,
    } = *variation;
    let header = format!(
        "{HEADER}#define VERTEX_INPUTS {vertex_inputs}\n#define FRAGMENT_INPUTS {fragment_inputs}\n\
         #define DISCARDS {discards}\n"
    );
    let mut stages = vec![(gl::VERTEX_SHADER, VERTEX), (gl::FRAGMENT_SHADER, FRAGMENT)];
    stages.extend(has_geometry_stage.then_some((gl::GEOMETRY_SHADER, GEOMETRY)));
    let compile = |&(stage, source): &(u32, &str)| {
        compile_shader(stage, &format!("{header}{source}")).unwrap()
    };
    let program = link_shaders(&Vec::from_iter(stages.iter().map(compile))).unwrap();
    // SAFETY: the one name ends with a NUL.
    unsafe {
        gl::TransformFeedbackVaryings(program, 1, &c"value".as_ptr(), gl::INTERLEAVED_ATTRIBS);
        gl::LinkProgram(program);
    }
    program
}

impl Programs {
    pub fn new() -> Self {
        let legacy = "void main() {
            gl_Position = ftransform();
            gl_ClipVertex = gl_ModelViewMatrix * gl_Vertex;
            gl_FrontColor = gl_Color.gbra;
            gl_TexCoord[0] = gl_MultiTexCoord0;
        }";
        Self {
            graphics: VARIATIONS.each_ref().map(create_graphics_program),
            compute: link_program(&[(gl::COMPUTE_SHADER, COMPUTE)]).unwrap(),
            legacy: link_program(&[(gl::VERTEX_SHADER, legacy)]).unwrap(),
        }
    }
}

pub fn get_variation(sequence: &Sequence) -> &'static Variation {
    &VARIATIONS[sequence.bindings.program]
}

pub fn use_program(sequence: &mut Sequence, index: usize) {
    sequence.bindings.program = index;
    // SAFETY: the command takes no pointer.
    unsafe { gl::UseProgram(sequence.programs.graphics[index]) };
}

pub fn switch_program(sequence: &mut Sequence) {
    let index = sequence.random.next_index(VARIATIONS.len());
    if !sequence.bindings.queries.is_capturing() {
        use_program(sequence, index);
    }
}

/// Locations 0 to 3 are of the vertex stage, and 4 is of the fragment stage.
pub fn set_uniform(sequence: &mut Sequence, program: usize, location: i32) {
    let value = sequence.random.next_below(u32::MAX);
    // SAFETY: the commands take no pointer.
    unsafe {
        if program == sequence.bindings.program {
            gl::Uniform1ui(location, value);
        } else {
            gl::ProgramUniform1ui(sequence.programs.graphics[program], location, value);
        }
    }
}

pub fn initialize_uniforms(sequence: &mut Sequence) {
    for program in 0..VARIATIONS.len() {
        use_program(sequence, program);
        (0..5).for_each(|location| set_uniform(sequence, program, location));
    }
}

pub fn change_uniform(sequence: &mut Sequence) {
    let any_program = sequence.random.next_index(VARIATIONS.len());
    let program = sequence
        .random
        .pick(&[sequence.bindings.program, any_program]);
    let location = sequence.random.next_below(5) as i32;
    set_uniform(sequence, program, location);
}

const BLOCKS: [(u32, u32); 3] = [
    (gl::UNIFORM_BUFFER, 0),
    (gl::UNIFORM_BUFFER, 1),
    (gl::SHADER_STORAGE_BUFFER, 0),
];

fn bind_range(sequence: &mut Sequence, (target, index): (u32, u32), size: isize) {
    let (buffer, offset) = sequence.buffers.pick_range(&mut sequence.random, 256);
    // SAFETY: the command takes no pointer.
    unsafe { gl::BindBufferRange(target, index, buffer, offset, size) };
}

pub fn change_block(sequence: &mut Sequence) {
    let binding = sequence.random.pick(&BLOCKS);
    let size = sequence.random.pick(&[80, 128, 256]);
    bind_range(sequence, binding, size);
}

pub fn bind_all(sequence: &mut Sequence) {
    BLOCKS
        .into_iter()
        .for_each(|binding| bind_range(sequence, binding, 256));
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::UseProgram(0);
        if sequence.is_reference {
            // Llvmpipe reloads uniforms that another context has set only after a draw with another program.
            gl::Rectf(9.0, 9.0, 9.0, 9.0);
            gl::Finish();
        }
    }
    switch_program(sequence);
}

pub fn dispatch_compute(sequence: &mut Sequence) {
    if sequence.bindings.queries.is_capturing() || sequence.bindings.queries.is_conditional() {
        return;
    }
    bind_range(sequence, (gl::SHADER_STORAGE_BUFFER, 1), 256);
    let texture = sequence.textures.names[sequence.random.next_index(TEXTURE_COUNT)];
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::UseProgram(sequence.programs.compute);
        gl::Uniform1ui(0, sequence.random.next_below(u32::MAX));
        gl::BindImageTexture(0, texture, 0, gl::FALSE, 0, gl::READ_WRITE, gl::RGBA8);
        gl::MemoryBarrier(gl::ALL_BARRIER_BITS);
        gl::DispatchCompute(1, 1, 1);
        gl::MemoryBarrier(gl::ALL_BARRIER_BITS);
    }
    use_program(sequence, sequence.bindings.program);
}
