/* Checked access to the nodes of a YAML file. */
#include <math.h>

#include "base/buffer.h"
#include "base/nearest.h"
#include "config/yaml_file.h"

static const char *scalar_text(const yaml_node_t *node)
{
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

bool yaml_is_null(const yaml_node_t *node)
{
    const char *text = scalar_text(node);
    return !node || (text && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                     (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0));
}

bool yaml_get_string(struct yaml_file *file, const yaml_node_t *node, const char *what,
                     const char **out)
{
    *out = scalar_text(node);
    if (yaml_is_null(node))
        return yaml_file_fail(file, node, "%s has no value (quote text that starts with #)", what);
    return *out || yaml_file_fail(file, node, "%s must be text, not a list or mapping", what);
}

bool yaml_get_number(struct yaml_file *file, const yaml_node_t *node, const char *what, double *out)
{
    const char *text = scalar_text(node);
    char *end = NULL;
    *out = text ? strtod(text, &end) : NAN;
    return (isfinite(*out) && end != text && !*end) ||
           yaml_file_fail(file, node, "%s must be a number like 1.5", what);
}

bool yaml_get_boolean(struct yaml_file *file, const yaml_node_t *node, const char *what, bool *out)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    const char *text = scalar_text(node);
    for (size_t i = 0; text && i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *out = i % 2;
            return true;
        }
    }
    return yaml_file_fail(file, node, "%s must be true or false", what);
}

bool yaml_get_choice(struct yaml_file *file, const yaml_node_t *node, const char *what,
                     const char *const *choices, int *out)
{
    struct nearest nearest = {0};
    if (!yaml_get_string(file, node, what, &nearest.typed))
        return false;
    for (*out = 0; choices[*out]; ++*out)
        if (strcmp(choices[*out], nearest.typed) == 0)
            return true;
    struct buffer all = {0};
    for (const char *const *choice = choices; *choice; choice++) {
        nearest_consider(&nearest, *choice);
        buffer_printf(&all, "%s%s", all.length ? ", " : "", *choice);
    }
    if (nearest.best)
        yaml_file_fail(file, node, "unknown %s \"%.80s\"; did you mean %s?", what, nearest.typed,
                       nearest.best);
    else
        yaml_file_fail(file, node, "unknown %s \"%.80s\"; use %s", what, nearest.typed, all.bytes);
    buffer_free(&all);
    return false;
}

static bool count_entry(struct yaml_file *file, const yaml_node_t *node, const yaml_entries *out)
{
    if (out->count >= YAML_FILE_MAX_ENTRIES)
        return yaml_file_fail(file, node, "over %d entries", YAML_FILE_MAX_ENTRIES);
    return ++file->expanded <= YAML_FILE_MAX_EXPANDED ||
           yaml_file_fail(file, node, "aliases expand to over %d entries", YAML_FILE_MAX_EXPANDED);
}

bool yaml_get_list(struct yaml_file *file, const yaml_node_t *node, const char *what,
                   yaml_entries *out)
{
    if (yaml_is_null(node))
        return true;
    if (node->type != YAML_SEQUENCE_NODE)
        return yaml_file_fail(file, node, "%s must be a list, such as [a, b]", what);
    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top; item++) {
        if (!count_entry(file, node, out))
            return false;
        *ARRAY_ADD(*out) =
            (struct yaml_entry){.value = yaml_document_get_node(&file->document, *item)};
    }
    return true;
}

const yaml_node_t *yaml_find(const yaml_entries *mapping, const char *key)
{
    for (size_t i = 0; i < mapping->count; i++)
        if (strcmp(mapping->items[i].key, key) == 0)
            return mapping->items[i].value;
    return NULL;
}

/* A mapping's own keys win over merged ones, and earlier merges over later. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static bool add_entries(struct yaml_file *file, const yaml_node_t *node, const char *what,
                        int depth, yaml_entries *out)
{
    if (depth > YAML_FILE_MAX_DEPTH)
        return yaml_file_fail(file, node, "merges nest over %d deep", YAML_FILE_MAX_DEPTH);
    if (node->type != YAML_MAPPING_NODE)
        return yaml_file_fail(file, node, "%s must be a mapping of key: value", what);
    yaml_entries merged = {0};
    bool sound = true;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         sound && pair < node->data.mapping.pairs.top; pair++) {
        struct yaml_entry entry = {.key_node = yaml_document_get_node(&file->document, pair->key),
                                   .value = yaml_document_get_node(&file->document, pair->value)};
        sound = count_entry(file, node, out) &&
                yaml_get_string(file, entry.key_node, "a key", &entry.key);
        if (!sound)
            break;
        if (strcmp(entry.key, "<<") == 0 && entry.value->type == YAML_SEQUENCE_NODE)
            sound = yaml_get_list(file, entry.value, "<<", &merged);
        else if (strcmp(entry.key, "<<") == 0)
            *ARRAY_ADD(merged) = entry;
        else if (!yaml_find(out, entry.key))
            *ARRAY_ADD(*out) = entry;
        else if (depth == 0)
            sound = yaml_file_fail(file, entry.key_node, "\"%.80s\" is given twice", entry.key);
    }
    for (size_t i = 0; sound && i < merged.count; i++)
        sound = add_entries(file, merged.items[i].value, "<<", depth + 1, out);
    free(merged.items);
    return sound;
}

bool yaml_get_mapping(struct yaml_file *file, const yaml_node_t *node, const char *what,
                      const char *const *keys, yaml_entries *out)
{
    bool sound = yaml_is_null(node) || add_entries(file, node, what, 0, out);
    int position;
    for (size_t i = 0; sound && keys && i < out->count; i++)
        sound = yaml_get_choice(file, out->items[i].key_node, "key", keys, &position);
    return sound;
}

static bool only_holds_anchors(const struct yaml_file *file, const struct yaml_entry *entry,
                               const char *const *keys)
{
    struct nearest nearest = {.typed = entry->key};
    for (const char *const *key = keys; *key; key++)
        nearest_consider(&nearest, *key);
    for (size_t i = 0; !nearest.best && i < file->anchor_count; i++)
        if (file->anchors[i] >= entry->value->start_mark.index &&
            file->anchors[i] < entry->value->end_mark.index)
            return true;
    return false;
}

bool yaml_get_top(struct yaml_file *file, const char *const *keys, yaml_entries *out)
{
    bool sound =
        yaml_get_mapping(file, yaml_document_get_root_node(&file->document), "the file", NULL, out);
    size_t kept = 0;
    int position;
    for (size_t i = 0; sound && i < out->count; i++) {
        if (only_holds_anchors(file, &out->items[i], keys))
            continue;
        sound = yaml_get_choice(file, out->items[i].key_node, "key", keys, &position);
        out->items[kept++] = out->items[i];
    }
    out->count = kept;
    return sound;
}
