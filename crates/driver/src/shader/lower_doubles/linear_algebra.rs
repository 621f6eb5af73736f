//! Expands the geometric and matrix functions of GLSL 4.60 sections 8.5 and 8.6 into scalar double
//! operations. A vector or matrix is a slice of its components, in column-major order.

use foldhash::HashMap;
use vitriol_ir::*;

use super::operation::Emitter;

/// A square submatrix, as bitmasks of its columns and rows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Submatrix {
    columns: u8,
    rows: u8,
}

impl Submatrix {
    fn remove_element(self, column: usize, row: usize) -> Self {
        Self {
            columns: self.columns & !(1 << column),
            rows: self.rows & !(1 << row),
        }
    }
}

/// Computes the minors of a square matrix, each at most once.
struct Minors<'a, 'm> {
    emitter: &'a Emitter<'a, 'm>,
    elements: &'a [Expr],
    size: usize,
    cache: HashMap<Submatrix, Expr>,
}

impl Minors<'_, '_> {
    fn get_whole_matrix(&self) -> Submatrix {
        let mask = (1 << self.size) - 1;
        Submatrix {
            columns: mask,
            rows: mask,
        }
    }

    /// Expands the determinant of `submatrix` along its first column.
    fn emit_determinant(&mut self, submatrix: Submatrix) -> Expr {
        let column = submatrix.columns.trailing_zeros() as usize;
        let elements = &self.elements[column * self.size..][..self.size];
        if submatrix.rows.is_power_of_two() {
            return elements[submatrix.rows.trailing_zeros() as usize];
        }
        if let Some(&determinant) = self.cache.get(&submatrix) {
            return determinant;
        }
        let emitter = self.emitter;
        let terms: Vec<_> = (0..self.size)
            .filter(|row| submatrix.rows & 1 << row != 0)
            .map(|row| {
                let minor = self.emit_determinant(submatrix.remove_element(column, row));
                emitter.emit_scalar(Op::Mul, &[elements[row], minor])
            })
            .collect();
        let determinant = terms[1..]
            .iter()
            .zip([Op::Sub, Op::Add, Op::Sub])
            .fold(terms[0], |sum, (&term, op)| {
                emitter.emit_scalar(op, &[sum, term])
            });
        self.cache.insert(submatrix, determinant);
        determinant
    }

    /// Returns the adjugate divided by the determinant.
    fn emit_inverse(&mut self) -> Vec<Expr> {
        let emitter = self.emitter;
        let matrix = self.get_whole_matrix();
        let determinant = self.emit_determinant(matrix);
        let scale = emitter.emit_scalar(Op::Div, &[emitter.create_constant(1.0), determinant]);
        let signed_scales = [scale, emitter.emit_scalar(Op::Negate, &[scale])];
        let size = self.size;
        build_matrix(size, size, |column, row| {
            let minor = self.emit_determinant(matrix.remove_element(row, column));
            emitter.emit_scalar(Op::Mul, &[minor, signed_scales[(column + row) % 2]])
        })
    }
}

/// Builds a matrix from `get_element(column, row)`.
fn build_matrix(
    column_count: usize,
    row_count: usize,
    mut get_element: impl FnMut(usize, usize) -> Expr,
) -> Vec<Expr> {
    (0..column_count * row_count)
        .map(|index| get_element(index / row_count, index % row_count))
        .collect()
}

fn transpose_matrix(elements: &[Expr], row_count: usize) -> Vec<Expr> {
    build_matrix(row_count, elements.len() / row_count, |column, row| {
        elements[row * row_count + column]
    })
}

impl Emitter<'_, '_> {
    /// Lowers an operation that is not component-wise. `first_type` is the type of `operands[0]`.
    pub fn emit_linear_algebra(
        &self,
        op: Op,
        operands: &[&[Expr]],
        first_type: &Type,
    ) -> Vec<Expr> {
        let apply = |op, operands: &[&[Expr]]| self.emit_component_wise(op, operands);
        let row_count = usize::from(first_type.row_count());
        let mut minors = Minors {
            emitter: self,
            elements: operands[0],
            size: row_count,
            cache: HashMap::default(),
        };
        match (op, operands) {
            (Op::Dot, [x, y]) => vec![self.emit_dot(x, y)],
            (Op::Length, [x]) => vec![self.emit_length(x)],
            (Op::Distance, _) => vec![self.emit_length(&apply(Op::Sub, operands))],
            (Op::Normalize, [x]) => apply(Op::Div, &[x, &[self.emit_length(x)]]),
            (Op::Cross, [x, y]) => {
                let left = apply(Op::Mul, &[&[x[1], x[2], x[0]], &[y[2], y[0], y[1]]]);
                let right = apply(Op::Mul, &[&[y[1], y[2], y[0]], &[x[2], x[0], x[1]]]);
                apply(Op::Sub, &[&left, &right])
            }
            (Op::FaceForward, [normal, incident, reference]) => {
                let cosine = self.emit_dot(reference, incident);
                let negated = apply(Op::Negate, &[normal]);
                apply(
                    Op::Select,
                    &[&[self.emit_is_negative(cosine)], normal, &negated],
                )
            }
            (Op::Reflect, [incident, normal]) => {
                let cosine = self.emit_dot(normal, incident);
                let scale = self.emit_scalar(Op::Add, &[cosine, cosine]);
                apply(Op::Sub, &[incident, &apply(Op::Mul, &[&[scale], normal])])
            }
            (Op::Refract, [incident, normal, [eta]]) => self.emit_refract(incident, normal, *eta),
            (Op::Transpose, [matrix]) => transpose_matrix(matrix, row_count),
            (Op::OuterProduct, [x, y]) => self.emit_matrix_product(x, row_count, y),
            // A vector on the left is a matrix with one row.
            (Op::Mul, [x, y]) if first_type.is_vector() => self.emit_matrix_product(x, 1, y),
            (Op::Mul, [x, y]) => self.emit_matrix_product(x, row_count, y),
            (Op::Determinant, _) => vec![minors.emit_determinant(minors.get_whole_matrix())],
            (Op::Inverse, _) => minors.emit_inverse(),
            _ => unreachable!("the IR validator rejects {op:?} on `{first_type}`"),
        }
    }

    fn create_constant(&self, value: f64) -> Expr {
        self.b.bitcast(self.b.literal(value), Scalar::Uint)
    }

    fn emit_is_negative(&self, value: Expr) -> Expr {
        self.emit_scalar(Op::Less, &[value, self.create_constant(0.0)])
    }

    fn emit_dot(&self, x: &[Expr], y: &[Expr]) -> Expr {
        let terms = self.emit_component_wise(Op::Mul, &[x, y]);
        terms[1..].iter().fold(terms[0], |sum, &term| {
            self.emit_scalar(Op::Add, &[sum, term])
        })
    }

    fn emit_length(&self, vector: &[Expr]) -> Expr {
        match vector {
            [_] => self.emit_scalar(Op::Abs, vector),
            _ => self.emit_scalar(Op::Sqrt, &[self.emit_dot(vector, vector)]),
        }
    }

    /// Multiplies `left`, which has `row_count` rows, by `right`.
    fn emit_matrix_product(&self, left: &[Expr], row_count: usize, right: &[Expr]) -> Vec<Expr> {
        let inner_count = left.len() / row_count;
        let left_rows = transpose_matrix(left, row_count);
        build_matrix(right.len() / inner_count, row_count, |column, row| {
            self.emit_dot(
                &left_rows[row * inner_count..][..inner_count],
                &right[column * inner_count..][..inner_count],
            )
        })
    }

    fn emit_refract(&self, incident: &[Expr], normal: &[Expr], eta: Expr) -> Vec<Expr> {
        let apply = |op, operands: &[&[Expr]]| self.emit_component_wise(op, operands);
        let multiply = |x, y| self.emit_scalar(Op::Mul, &[x, y]);
        let complement = |x| self.emit_scalar(Op::Sub, &[self.create_constant(1.0), x]);
        let cosine = self.emit_dot(normal, incident);
        let sine_squared = complement(multiply(cosine, cosine));
        let k = complement(multiply(multiply(eta, eta), sine_squared));
        let root = self.emit_scalar(Op::Sqrt, &[k]);
        let normal_scale = self.emit_scalar(Op::Add, &[multiply(eta, cosine), root]);
        let incident_term = apply(Op::Mul, &[&[eta], incident]);
        let normal_term = apply(Op::Mul, &[&[normal_scale], normal]);
        let refracted = apply(Op::Sub, &[&incident_term, &normal_term]);
        let zero = self.create_constant(0.0);
        apply(
            Op::Select,
            &[&[self.emit_is_negative(k)], &[zero], &refracted],
        )
    }
}
