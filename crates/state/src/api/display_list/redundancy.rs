//! Removes the state commands of a display list that repeat an earlier one, so that the geometry around them merges.
//!
//! Model loaders often bind a texture or set a capability before each polygon.

use crate::context::display_list::{Class, DisplayList, Node};

/// The state that a command overwrites. It depends on nothing that another such command changes.
#[derive(Clone, Copy, PartialEq)]
struct StateKey<'a> {
    group: &'static str,
    /// The arguments that select the state in its group.
    selectors: &'a [u64],
}

fn get_state_key<'a>(name: &'static str, words: &'a [u64]) -> Option<StateKey<'a>> {
    let (group, selector_count) = match name {
        "glEnable" | "glDisable" => ("glEnable", 1),
        "glTexEnvf" | "glTexEnvi" => ("glTexEnv", 2),
        "glBindTexture" => (name, 1),
        "glAlphaFunc" | "glBlendFunc" | "glCullFace" | "glDepthMask" | "glFrontFace"
        | "glLineWidth" | "glPointSize" | "glShadeModel" => (name, 0),
        _ => return None,
    };
    Some(StateKey {
        group,
        selectors: &words[..selector_count],
    })
}

/// The last command that has set some state.
struct LastCall<'a> {
    key: StateKey<'a>,
    name: &'static str,
    words: &'a [u64],
}

pub(super) fn remove_redundant_calls(list: &mut DisplayList) {
    let mut last_calls: Vec<LastCall> = Vec::new();
    // State commands fail between `glBegin` and `glEnd`.
    let mut is_inside_primitive = false;
    list.nodes.retain(|node| {
        let Node::Call(call) = node else {
            last_calls.clear();
            return true;
        };
        let name = call.command.name;
        if call.command.class == Class::Geometry {
            if name == "glEnd" && !is_inside_primitive {
                last_calls.clear();
            }
            is_inside_primitive = name == "glBegin" || is_inside_primitive && name != "glEnd";
            return true;
        }
        let words = &list.words[call.words.clone()];
        let Some(key) = get_state_key(name, words).filter(|_| !is_inside_primitive) else {
            last_calls.clear();
            return true;
        };
        let index = last_calls.iter().position(|last| last.key == key);
        let previous = index.map(|index| last_calls.swap_remove(index));
        last_calls.push(LastCall { key, name, words });
        previous.is_none_or(|previous| previous.name != name || previous.words != words)
    });
}
