//! For seeded random blocks, the offsets that a shader reads match those that program interface queries report.

use std::ffi::CString;

use crate::harness::*;

/// A scalar type's name, its vector and matrix prefix, and a function that encodes a number in that type.
type Scalar = (&'static str, &'static str, fn(u8) -> Vec<u8>);

const SCALARS: [Scalar; 4] = [
    ("float", "", |number| f32::from(number).to_ne_bytes().into()),
    ("double", "d", |number| {
        f64::from(number).to_ne_bytes().into()
    }),
    ("int", "i", |number| i32::from(number).to_ne_bytes().into()),
    ("bool", "b", |number| {
        u32::from(number % 2).to_ne_bytes().into()
    }),
];

/// An entry of the block's resource list.
#[derive(Clone)]
struct Leaf {
    path: String,
    scalar: Scalar,
    columns: u32,
    rows: u32,
    length: Option<u32>,
}

/// Returns a random type's name and its leaf members. Appends the structures that it uses to `declarations`.
fn generate_type(
    random: &mut Random,
    depth: u32,
    declarations: &mut String,
) -> (String, Vec<Leaf>) {
    let length = (depth < 2 && random.next_below(3) == 0).then(|| 1 + random.next_below(2));
    let suffix = length.map_or(String::new(), |length| format!("[{length}]"));
    if depth == 0 || depth == 1 && random.next_below(2) == 0 {
        let kind = random.next_index(SCALARS.len());
        let rows = 1 + random.next_below(4);
        let columns = if kind < 2 && rows > 1 {
            random.pick(&[1, 1, 2, 3, 4])
        } else {
            1
        };
        let scalar @ (name, prefix, _) = SCALARS[kind];
        let name = match (columns, rows) {
            (1, 1) => name.to_owned(),
            (1, _) => format!("{prefix}vec{rows}"),
            _ => format!("{prefix}mat{columns}x{rows}"),
        };
        return (
            name + &suffix,
            vec![Leaf {
                path: String::new(),
                scalar,
                columns,
                rows,
                length,
            }],
        );
    }
    let mut members = String::new();
    let mut leaves = Vec::new();
    for member in 0..3 {
        let (ty, inner) = generate_type(random, depth - 1, declarations);
        members += &format!("{ty} m{member}; ");
        for element in 0..length.unwrap_or(1) {
            let subscript = length.map_or(String::new(), |_| format!("[{element}]"));
            let inside = |leaf: &Leaf| Leaf {
                path: format!("{subscript}.m{member}{}", leaf.path),
                ..leaf.clone()
            };
            leaves.extend(inner.iter().map(inside));
        }
    }
    let name = format!("S{}", declarations.len());
    *declarations += &format!("struct {name} {{ {members}}};\n");
    (name + &suffix, leaves)
}

/// Yields the array element, column and row of each scalar in `leaf`.
fn iterate_scalars(leaf: &Leaf) -> impl Iterator<Item = [u32; 3]> + use<> {
    let columns = leaf.columns;
    let rows = leaf.rows;
    (0..leaf.length.unwrap_or(1) * columns * rows)
        .map(move |n| [n / (columns * rows), n / rows % columns, n % rows])
}

/// Returns the offset, array stride, matrix stride and row-major flag of `leaf`.
fn query_layout(program: u32, interface: u32, leaf: &Leaf) -> [u32; 4] {
    let name = CString::new(format!("whole{}", leaf.path)).unwrap();
    let properties = [
        gl::OFFSET,
        gl::ARRAY_STRIDE,
        gl::MATRIX_STRIDE,
        gl::IS_ROW_MAJOR,
    ];
    let mut values = [0; 4];
    // SAFETY: the name is a C string, and both arrays have four items.
    unsafe {
        let index = gl::GetProgramResourceIndex(program, interface, name.as_ptr());
        let length = std::ptr::null_mut();
        gl::GetProgramResourceiv(
            program,
            interface,
            index,
            4,
            properties.as_ptr(),
            4,
            length,
            values.as_mut_ptr(),
        );
    }
    values.map(|value| value as u32)
}

#[test]
fn shaders_and_queries_agree_on_every_offset() {
    let _gl = create_test_context(Api::Core(4, 6));
    for sequence in 0..12 {
        let mut random = Random::new(sequence);
        let mut source = String::from("#version 460\n");
        let (ty, leaves) = generate_type(&mut random, 2, &mut source);
        let (kind, target, interface) = [
            ("std140) uniform", gl::UNIFORM_BUFFER, gl::UNIFORM),
            (
                "std140) buffer",
                gl::SHADER_STORAGE_BUFFER,
                gl::BUFFER_VARIABLE,
            ),
            (
                "std430) buffer",
                gl::SHADER_STORAGE_BUFFER,
                gl::BUFFER_VARIABLE,
            ),
        ][sequence as usize % 3];
        let order = random.pick(&["row_major", "column_major"]);
        let read = random.pick(&["whole", "copy"]);
        let all = || {
            leaves
                .iter()
                .flat_map(|leaf| iterate_scalars(leaf).map(move |position| (leaf, position)))
                .zip((1..=251).cycle())
        };
        source += &format!(
            "layout({order}, {kind} Block {{ float first; {ty} whole; }}; out vec4 color;\n"
        );
        source += &format!("void main() {{ {ty} copy = whole; int wrong = 0;\n");
        for ((leaf, [element, column, row]), number) in all() {
            let levels = [
                (leaf.length.is_some(), element),
                (leaf.columns > 1, column),
                (leaf.rows > 1, row),
            ];
            let indices: String = levels
                .iter()
                .filter(|level| level.0)
                .map(|level| format!("[{}]", level.1))
                .collect();
            let expected = if leaf.scalar.0 == "bool" {
                number % 2
            } else {
                number
            };
            source += &format!("wrong |= int({read}{}{indices}) ^ {expected};\n", leaf.path);
        }
        source += "color = vec4(0, wrong == 0, 0, 1); }";
        let program = link_fragment(source.as_bytes()).unwrap();

        let mut bytes = vec![0xee; 1 << 14];
        for ((leaf, [element, column, row]), number) in all() {
            let [offset, array_stride, matrix_stride, is_row_major] =
                query_layout(program, interface, leaf);
            let value = leaf.scalar.2(number);
            let (major, minor) = if is_row_major == 1 {
                (row, column)
            } else {
                (column, row)
            };
            let start = offset
                + element * array_stride
                + major * matrix_stride
                + minor * value.len() as u32;
            bytes[start as usize..][..value.len()].copy_from_slice(&value);
        }
        // SAFETY: the command takes no pointer.
        unsafe {
            gl::BindBufferBase(
                target,
                0,
                create_bound_buffer(target, &bytes, gl::STATIC_DRAW),
            )
        };
        draw_square();
        assert_eq!(read_pixels(0, 0, 1, 1), [GREEN], "{source}");
    }
}
