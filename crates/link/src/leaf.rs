//! Expands variables into program resource list entries (OpenGL 4.6 section 7.3.1.1).

use smallvec::SmallVec;
use vitriol_ir::limit::{MAX_RESOURCE_NAME_BYTES, MAX_RESOURCES};
use vitriol_ir::{ArrayType, Global, Module, Qualifiers, Storage, Type};

use crate::declaration::get_external_name;
use crate::error::{Result, check_limit};

/// A value of a basic type, or an array of them, inside a variable.
#[derive(Clone)]
pub struct Leaf<'a> {
    /// The name, without the `[0]` suffix of an array.
    pub name: String,
    pub ty: &'a Type,
    /// The qualifiers of the innermost member, or of the variable.
    pub qualifiers: &'a Qualifiers,
    /// The byte offset from the start of the variable, if the type has an explicit layout.
    pub offset: u32,
    /// The member and element indices from the variable to this value.
    pub path: SmallVec<[u32; 4]>,
    /// The member indices of `path`, without the element indices.
    pub members: SmallVec<[u32; 4]>,
}

impl<'a> Leaf<'a> {
    /// Returns the node for a whole variable, which may be an aggregate.
    pub fn root(name: impl Into<String>, ty: &'a Type, qualifiers: &'a Qualifiers) -> Self {
        Self {
            name: name.into(),
            ty,
            qualifiers,
            offset: 0,
            path: SmallVec::new(),
            members: SmallVec::new(),
        }
    }

    pub fn array(&self) -> Option<&'a ArrayType> {
        self.ty.as_array()
    }

    /// Returns `None` for a non-array, and zero for an unsized array.
    pub fn array_size(&self) -> Option<u32> {
        self.array().map(|array| array.length.unwrap_or(0))
    }

    pub fn resource_name(&self) -> String {
        if self.ty.is_array() {
            format!("{}[0]", self.name)
        } else {
            self.name.clone()
        }
    }

    /// Returns element `index`, if this is an array of aggregates.
    pub fn element(&self, index: u32) -> Option<Self> {
        let array = self.array().filter(|array| array.element.is_aggregate())?;
        let offset = self
            .offset
            .saturating_add(index.saturating_mul(array.stride.unwrap_or(0)));
        let name = [&self.name, "[", &index.to_string(), "]"].concat();
        Some(self.create_child(index, name, &array.element, offset))
    }

    /// Returns the member or element `index`, with the qualifiers and member path of `self`.
    fn create_child(&self, index: u32, name: String, ty: &'a Type, offset: u32) -> Self {
        let mut path = SmallVec::from_slice(&self.path);
        path.push(index);
        Self {
            name,
            ty,
            qualifiers: self.qualifiers,
            offset,
            path,
            members: SmallVec::from_slice(&self.members),
        }
    }

    /// Returns the members of a structure. If `name` is empty, their names have no prefix.
    pub fn child_members(&self) -> impl Iterator<Item = Self> {
        self.ty.members().iter().zip(0..).map(|(member, index)| {
            let separator = if self.name.is_empty() { "" } else { "." };
            let name = [&self.name, separator, &member.name].concat();
            let offset = self
                .offset
                .saturating_add(member.qualifiers.offset.unwrap_or(0));
            let mut field = self.create_child(index, name, &member.ty, offset);
            field.qualifiers = &member.qualifiers;
            field.members.push(index);
            field
        })
    }

    /// Returns all leaves of this value, in declaration order.
    pub fn collect_leaves(self) -> Vec<Self> {
        let mut leaves = Vec::new();
        self.append_leaves(&mut leaves);
        leaves
    }

    fn append_leaves(self, leaves: &mut Vec<Self>) {
        match self.ty {
            Type::Struct(_) => self
                .child_members()
                .for_each(|field| field.append_leaves(leaves)),
            Type::Array(array) if array.element.is_aggregate() => {
                let elements =
                    (0..array.length.unwrap_or(1)).filter_map(|index| self.element(index));
                elements.for_each(|element| element.append_leaves(leaves));
            }
            _ => leaves.push(self),
        }
    }
}

/// Returns the leaf count of `ty`, and the approximate total bytes of the leaf names, given a
/// prefix of `prefix_length` bytes.
fn estimate_list_size(ty: &Type, prefix_length: usize) -> [u32; 2] {
    match ty {
        Type::Struct(_) => {
            sum_sizes(ty.members().iter().map(|member| {
                estimate_list_size(&member.ty, prefix_length + 1 + member.name.len())
            }))
        }
        Type::Array(array) if array.element.is_aggregate() => {
            estimate_list_size(&array.element, prefix_length + "[0]".len())
                .map(|each| each.saturating_mul(ty.part_count().max(1)))
        }
        _ => [1, prefix_length as u32],
    }
}

fn sum_sizes(sizes: impl Iterator<Item = [u32; 2]>) -> [u32; 2] {
    sizes.fold([0; 2], |[a, b], [c, d]| {
        [a.saturating_add(c), b.saturating_add(d)]
    })
}

/// Limits the size of the resource lists before they are built, since a short declaration can
/// expand to very many entries.
pub fn check_list_sizes(modules: &[Module]) -> Result {
    let measure_global = |global: &Global| {
        let ty = &global.ty;
        let prefix_length = get_external_name(global).len();
        match global.storage {
            Storage::Buffer => sum_sizes(ty.without_arrays().members().iter().map(|member| {
                estimate_list_size(
                    member
                        .ty
                        .as_array()
                        .map_or(&member.ty, |array| &array.element),
                    prefix_length + member.name.len(),
                )
            })),
            Storage::Private | Storage::Shared => [0; 2],
            _ if ty.is_block() => estimate_list_size(ty.without_arrays(), prefix_length),
            Storage::Uniform if !global.used && global.initializer.is_none() => [0; 2],
            _ => estimate_list_size(ty, prefix_length),
        }
    };
    let [entry_count, name_bytes] = sum_sizes(
        modules
            .iter()
            .flat_map(|module| module.globals.iter())
            .map(measure_global),
    );
    check_limit(
        MAX_RESOURCES,
        entry_count,
        format_args!("members in the uniforms, blocks, inputs and outputs"),
    )?;
    check_limit(
        MAX_RESOURCE_NAME_BYTES,
        name_bytes,
        format_args!("characters in the names of the program's resources"),
    )
}

/// Returns the subscripts of every element of an array of arrays, in order. A non-array yields one
/// empty list.
pub fn list_subscripts(ty: &Type) -> Vec<Vec<u32>> {
    let Some(array) = ty.as_array() else {
        return vec![Vec::new()];
    };
    let inner = list_subscripts(&array.element);
    (0..array.length.unwrap_or(1))
        .flat_map(|index| inner.iter().map(move |rest| [&[index], &rest[..]].concat()))
        .collect()
}

pub fn append_subscripts(name: &str, subscripts: &[u32]) -> String {
    subscripts
        .iter()
        .fold(name.to_owned(), |name, index| format!("{name}[{index}]"))
}

/// Returns the number of 32-bit words in `ty`. Opaque types count as zero.
pub fn count_words(ty: &Type) -> u32 {
    ty.sum_leaves(&|leaf| {
        leaf.scalar()
            .map_or(0, |scalar| leaf.component_count() * scalar.byte_size() / 4)
    })
}
