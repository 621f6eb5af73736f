//! The lowered form of a value or place, and loads, stores and indexing on it.

use vitriol_ir::*;

use super::storage::{Chunking, contains_double, is_double};

/// A value or place of the original module, as expressions without doubles.
#[derive(Clone)]
pub struct Value {
    /// The original type.
    pub ty: Type,
    form: Form,
}

#[derive(Clone)]
enum Form {
    /// One expression: an array or structure that contains doubles, or any type that has none.
    Whole { expr: Expr, chunking: Chunking },
    /// A `uvec2` for each component of a double scalar, vector or matrix, in column-major order,
    /// or of an array that was split into variables.
    Components(Vec<Expr>),
    /// The per-vertex arrays, one for each location, of a split input or output.
    VertexArrays(Vec<Expr>),
    /// The column or component that a dynamic `uint` index selects. The chunks of a vector or
    /// matrix are structure members, which cannot be indexed.
    Selection { candidates: Vec<Value>, index: Expr },
}

impl Value {
    /// Wraps `expr`, whose type is the lowering of `ty` with `chunking`.
    pub fn from_stored(b: &Builder, expr: Expr, ty: Type, chunking: Chunking) -> Self {
        if !is_double(&ty) {
            let form = Form::Whole { expr, chunking };
            return Self { ty, form };
        }
        let components = match b.type_of(expr).members().len() as u32 {
            0 => split_word_pairs(b, expr),
            chunk_count => (0..chunk_count)
                .flat_map(|chunk| split_word_pairs(b, b.member(expr, chunk)))
                .collect(),
        };
        Self::from_components(b, &components, ty)
    }

    /// Wraps the `variables` of a split input or output, one for each location.
    pub fn from_locations(b: &Builder, variables: Vec<Expr>, ty: Type) -> Self {
        let form = if b.type_of(variables[0]).is_array() {
            Form::VertexArrays(variables)
        } else {
            let split = |words| split_word_pairs(b, words);
            Form::Components(variables.into_iter().flat_map(split).collect())
        };
        Self { ty, form }
    }

    /// The inverse of [`Self::to_expression`].
    pub fn from_expression(b: &Builder, expr: Expr, ty: Type) -> Self {
        Self::from_stored(b, expr, ty, Chunking::PerComponent)
    }

    /// The inverse of [`Self::get_components`].
    pub fn from_components(b: &Builder, components: &[Expr], ty: Type) -> Self {
        if is_double(&ty) {
            let form = Form::Components(components.to_vec());
            return Self { ty, form };
        }
        let columns: Vec<_> = components
            .chunks(ty.row_count().into())
            .map(|column| b.construct_vector(column))
            .collect();
        Self::from_expression(b, b.construct(ty.clone(), &columns), ty)
    }

    /// Returns the value as one expression with [`Chunking::PerComponent`].
    pub fn to_expression(&self, b: &Builder) -> Expr {
        if let Some(expr) = self.as_whole() {
            return expr;
        }
        let parts = if self.ty.is_aggregate() {
            (0..self.ty.part_count())
                .map(|index| self.get_part(b, index).to_expression(b))
                .collect()
        } else {
            self.get_components(b)
        };
        b.construct(Chunking::PerComponent.lower_type(&self.ty), &parts)
    }

    /// Returns the expression that can be read and written directly, if there is one.
    pub fn as_whole(&self) -> Option<Expr> {
        match self.form {
            Form::Whole { expr, chunking }
                if chunking == Chunking::PerComponent || !contains_double(&self.ty) =>
            {
                Some(expr)
            }
            _ => None,
        }
    }

    /// Copies the value to a temporary, so that later stores do not affect it.
    pub fn create_snapshot(&self, b: &Builder) -> Self {
        Self::from_expression(b, b.snapshot(self.to_expression(b)), self.ty.clone())
    }

    /// Returns the components of a scalar, vector or matrix of any type, in column-major order.
    pub fn get_components(&self, b: &Builder) -> Vec<Expr> {
        match &self.form {
            Form::Components(components) => components.clone(),
            Form::Whole { expr, .. } if self.ty.is_scalar() => vec![*expr],
            Form::Whole { expr, .. } => {
                // Each statement that uses a component would otherwise evaluate `expr` again.
                let copy = b.snapshot(*expr);
                let get_column = |column| match self.ty {
                    Type::Matrix { .. } => b.index_constant(copy, column),
                    _ => copy,
                };
                let row_count = u32::from(self.ty.row_count());
                (0..self.ty.component_count())
                    .map(|index| b.index_constant(get_column(index / row_count), index % row_count))
                    .collect()
            }
            Form::VertexArrays(_) => unreachable!("`{}` is an array", self.ty),
            Form::Selection { candidates, index } => {
                let mut components = candidates[0].get_components(b);
                for (position, candidate) in (1..).zip(&candidates[1..]) {
                    let is_selected = b.op(Op::Equal, &[*index, b.uint(position)]);
                    for (result, other) in components.iter_mut().zip(candidate.get_components(b)) {
                        *result = b.select(is_selected, other, *result);
                    }
                }
                components
            }
        }
    }

    /// Returns the member, element, column or component at the constant `index`.
    pub fn get_part(&self, b: &Builder, index: u32) -> Self {
        let ty = self.ty.part_type(index);
        match self.form {
            Form::Whole { expr, chunking } => {
                Self::from_stored(b, b.index_constant(expr, index), ty, chunking)
            }
            Form::VertexArrays(_) => self.get_element(b, b.uint(index)),
            _ => {
                let size = ty.component_count() as u8;
                let first = index as u8 * size;
                self.select_components(&Vec::from_iter(first..first + size), ty)
            }
        }
    }

    /// Returns the element, column or component at `index`. Later stores must not change `index`.
    pub fn get_element(&self, b: &Builder, index: Expr) -> Self {
        let ty = self.ty.part_type(0);
        match &self.form {
            Form::Whole { expr, chunking } => {
                return Self::from_stored(b, b.index(*expr, index), ty, *chunking);
            }
            Form::VertexArrays(arrays) => {
                let variables = arrays.iter().map(|&array| b.index(array, index));
                return Self::from_locations(b, variables.collect(), ty);
            }
            _ => {}
        }
        let count = self.ty.part_count();
        let index = b.convert(index, Scalar::Uint);
        let constant_index = b.function().constant_index(index);
        if let Some(index) = constant_index {
            return self.get_part(b, index.min(count - 1));
        }
        let candidates = (0..count).map(|part| self.get_part(b, part)).collect();
        let form = Form::Selection { candidates, index };
        Self { ty, form }
    }

    /// Returns the double components at `indices`, as a value of type `ty`.
    pub fn select_components(&self, indices: &[u8], ty: Type) -> Self {
        let form = match &self.form {
            Form::Components(components) => {
                let get_component = |&index| components[usize::from(index)];
                Form::Components(indices.iter().map(get_component).collect())
            }
            Form::Selection { candidates, index } => Form::Selection {
                candidates: candidates
                    .iter()
                    .map(|candidate| candidate.select_components(indices, ty.clone()))
                    .collect(),
                index: *index,
            },
            _ => unreachable!("`{}` is not a list of components", self.ty),
        };
        Self { ty, form }
    }

    /// Writes `value` to this place. This may take several statements, so `value` must not read
    /// the place unless it is a scalar.
    pub fn store_value(&self, b: &Builder, value: &Self) {
        if let Some(place) = self.as_whole() {
            return b.store(place, value.to_expression(b));
        }
        match &self.form {
            Form::Components(places) if !self.ty.is_array() => {
                for (&place, component) in places.iter().zip(value.get_components(b)) {
                    b.store(place, component);
                }
            }
            Form::Selection { candidates, index } => {
                for (position, candidate) in (0..).zip(candidates) {
                    let is_selected = b.op(Op::Equal, &[*index, b.uint(position)]);
                    b.if_then(is_selected, || candidate.store_value(b, value));
                }
            }
            _ => {
                for index in 0..self.ty.part_count() {
                    let part = value.get_part(b, index);
                    self.get_part(b, index).store_value(b, &part);
                }
            }
        }
    }
}

/// Splits the `uint` vector `words` into values of type `uvec2`.
pub fn split_word_pairs(b: &Builder, words: Expr) -> Vec<Expr> {
    let pair_count = usize::from(b.type_of(words).row_count() / 2);
    [[0, 1], [2, 3]][..pair_count]
        .iter()
        .map(|pair| b.swizzle(words, pair))
        .collect()
}
