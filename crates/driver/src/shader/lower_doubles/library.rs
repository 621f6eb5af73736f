//! Compiles the GLSL functions that emulate doubles, and copies those that a module calls into it.

use std::cell::RefCell;
use std::sync::LazyLock;

use foldhash::HashMap;
use vitriol_ir::{Builder, Expr, FunctionId, Module, Stage};

const SOURCE: &str = concat!(
    "#version 460\n#extension GL_KHR_shader_subgroup_ballot : require\n",
    include_str!("integer.glsl"),
    include_str!("arithmetic.glsl"),
    include_str!("functions.glsl"),
    include_str!("subgroup.glsl"),
);

/// The functions refer to no global variable, so they are valid in any module and stage.
static LIBRARY: LazyLock<Module> = LazyLock::new(|| {
    let options = vitriol_glsl::Options::with_all_features(vitriol_glsl::Api::Core);
    let compiled = vitriol_glsl::compile(SOURCE.as_bytes(), Stage::Vertex, &options);
    compiled
        .module
        .unwrap_or_else(|| panic!("the double library does not compile:\n{}", compiled.log))
});

/// The library functions that one module has, keyed by their handles in the library.
#[derive(Default)]
pub struct Imports(RefCell<HashMap<FunctionId, FunctionId>>);

impl Imports {
    /// Appends a call to the library function `name`, and returns the temporary with its result.
    pub fn call_function(&self, b: &Builder, name: &str, arguments: &[Expr]) -> Expr {
        let function = LIBRARY.functions.find(|function| &*function.name == name);
        function
            .and_then(|function| b.call(self.import_function(b, function), arguments))
            .unwrap_or_else(|| panic!("the double library has no function `{name}` with a result"))
    }

    fn import_function(&self, b: &Builder, library_id: FunctionId) -> FunctionId {
        if let Some(&id) = self.0.borrow().get(&library_id) {
            return id;
        }
        let mut function = LIBRARY.functions[library_id].clone();
        function.for_each_callee_mut(|callee| *callee = self.import_function(b, *callee));
        let id = b.module_mut().functions.push(function);
        self.0.borrow_mut().insert(library_id, id);
        id
    }
}
