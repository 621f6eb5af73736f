//! Parses `gl.xml`. The file comes from a dependency, so malformed input panics and fails the build.

use std::collections::BTreeMap;

use roxmltree::{Document, Node};

use crate::{Api, CType, Command, Enum, Parameter, Provider, Registry, Source};

pub fn parse_registry(xml: &str) -> Registry {
    let document =
        Document::parse(xml.trim_start_matches('\u{feff}')).expect("gl.xml is well formed");
    let root = document.root_element();
    let mut enums = BTreeMap::new();
    for node in find_children(root, "enums").flat_map(|group| find_children(group, "enum")) {
        // Desktop GL's value is used for the one enum whose value differs between APIs.
        if node.attribute("api").is_none_or(|api| api == "gl") {
            enums.insert(
                get_required_attribute(node, "name").to_owned(),
                parse_enum_value(node),
            );
        }
    }
    let commands = find_children(root, "commands")
        .flat_map(|group| find_children(group, "command"))
        .map(parse_command);
    let mut commands = commands
        .map(|command| (command.name.clone(), command))
        .collect();

    for feature in find_children(root, "feature") {
        let apis: &[Api] = match get_required_attribute(feature, "api") {
            "gl" => &[Api::Compatibility, Api::Core],
            "gles1" => &[Api::Es1],
            "gles2" => &[Api::Es],
            _ => continue,
        };
        let version = get_required_attribute(feature, "number")
            .replace('.', "")
            .parse()
            .expect("a version is two digits");
        apply_requirements(&mut commands, feature, apis, &Source::Version(version));
    }
    for extension in
        find_children(root, "extensions").flat_map(|group| find_children(group, "extension"))
    {
        // Many extensions that core contexts advertise are listed for "gl" only.
        let apis = get_required_attribute(extension, "supported")
            .split('|')
            .flat_map(|api| match api {
                "gl" => &[Api::Compatibility, Api::Core][..],
                "gles1" => &[Api::Es1],
                "gles2" => &[Api::Es],
                _ => &[],
            });
        let name = get_required_attribute(extension, "name");
        let mut apis: Vec<Api> = apis.copied().collect();
        // The extension's specification covers OpenGL ES 1.1, which the XML omits.
        if name == "GL_EXT_debug_label" {
            apis.push(Api::Es1);
        }
        apply_requirements(
            &mut commands,
            extension,
            &apis,
            &Source::Extension(name.to_owned()),
        );
    }
    Registry { commands, enums }
}

/// Applies the `require` and `remove` blocks of a version or an extension.
fn apply_requirements(
    commands: &mut BTreeMap<String, Command>,
    owner: Node,
    apis: &[Api],
    source: &Source,
) {
    for block in owner.children().filter(Node::is_element) {
        let applies = |api: Api| {
            let (family, profile) = match api {
                Api::Compatibility => ("gl", "compatibility"),
                Api::Core => ("gl", "core"),
                Api::Es => ("gles2", "common"),
                Api::Es1 => ("gles1", "common"),
            };
            block.attribute("api").is_none_or(|a| a == family)
                && block.attribute("profile").is_none_or(|p| p == profile)
        };
        for node in find_children(block, "command") {
            let providers = &mut commands
                .get_mut(get_required_attribute(node, "name"))
                .expect("a declared command")
                .providers;
            for &api in apis.iter().filter(|&&api| applies(api)) {
                let provider = Provider {
                    api,
                    source: source.clone(),
                };
                if block.has_tag_name("remove") {
                    providers.retain(|provider| provider.api != api);
                } else if !providers.contains(&provider) {
                    providers.push(provider);
                }
            }
        }
    }
}

fn parse_command(node: Node) -> Command {
    let prototype = parse_declaration(
        find_children(node, "proto")
            .next()
            .expect("a command has a prototype"),
    );
    let has_result = prototype.ty.base != "void" || !prototype.ty.pointers.is_empty();
    Command {
        name: prototype.name,
        result: has_result.then_some(prototype.ty),
        parameters: find_children(node, "param")
            .map(parse_declaration)
            .collect(),
        alias_of: find_children(node, "alias")
            .next()
            .map(|alias| get_required_attribute(alias, "name").to_owned()),
        providers: Vec::new(),
    }
}

fn parse_declaration(node: Node) -> Parameter {
    let name = find_children(node, "name")
        .next()
        .and_then(|name| name.text())
        .expect("a declaration has a name");
    let type_text: String = node
        .children()
        .filter(|c| !c.has_tag_name("name"))
        .filter_map(|c| c.text())
        .collect();
    // An array parameter is a pointer.
    let type_text = type_text.replace('[', "*");
    let mut levels: Vec<&str> = type_text.split('*').collect();
    let base = levels[0]
        .split_whitespace()
        .find(|word| !matches!(*word, "const" | "struct"))
        .expect("a base type");
    levels.pop();
    let pointers = levels.iter().map(|level| level.contains("const")).collect();
    Parameter {
        name: name.to_owned(),
        ty: CType {
            base: base.to_owned(),
            pointers,
        },
    }
}

fn parse_enum_value(node: Node) -> Enum {
    let text = get_required_attribute(node, "value");
    let value = match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let value = value.expect("an enum's value is a number");
    match u32::try_from(value) {
        Ok(value) => Enum::Unsigned(value),
        Err(_) if value < 0 => Enum::Signed(value as i32),
        Err(_) => Enum::Unsigned64(value as u64),
    }
}

fn find_children<'a, 'input>(
    node: Node<'a, 'input>,
    tag: &'static str,
) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

fn get_required_attribute<'a>(node: Node<'a, '_>, name: &str) -> &'a str {
    node.attribute(name)
        .unwrap_or_else(|| panic!("<{}> has no `{name}` attribute", node.tag_name().name()))
}
