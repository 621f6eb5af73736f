# Converts vulkan_core.h into the name tables of icd.c: CONSTANT(NAME) for each enumerant that a setting can name, and
# FIELD(STRUCTURE, STRUCTURE_TYPE, MEMBER, KIND) for each numeric member of a feature or property structure.

function normalize(name) {
    gsub(/^(VK_STRUCTURE_TYPE_|Vk)|_/, "", name)
    return toupper(name)
}

/^ +VK_STRUCTURE_TYPE_/ { structure_types[normalize($1)] = $1 }
/^ +VK_(FORMAT|DRIVER_ID|PHYSICAL_DEVICE_TYPE|MEMORY_PROPERTY|MEMORY_HEAP|IMAGE_TYPE)_[A-Za-z0-9_]+ = [0-9]/ && !/_VIDEO_/ { print "CONSTANT(" $1 ")" }

/^typedef struct VkPhysicalDevice.*(Features|Properties|Limits)[A-Z]* \{/ {
    structure = $3
    structure_type = normalize(structure) in structure_types ? structure_types[normalize(structure)] : "NO_STRUCTURE_TYPE"
    next
}
/^}/ { structure = "" }

structure && $1 ~ /^(VkBool32|u?int32_t|uint64_t|size_t|VkDeviceSize|float|char|Vk[A-Za-z]+Flags|VkDriverId|VkPhysicalDeviceType)$/ {
    member = $2
    sub(/[\[;].*/, "", member)
    kind = $1 == "float" ? "FLOAT" : $1 == "char" ? "STRING" : $1 ~ /64|size_t|Size/ ? "INTEGER64" : "INTEGER32"
    if ($1 == "VkBool32" && structure ~ /Features/) kind = "FEATURE"
    print "FIELD(" structure ", " structure_type ", " member ", " kind ")"
}
