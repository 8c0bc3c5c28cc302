#include "config/yaml_access.h"

#include <math.h>
#include <stdarg.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/nearest.h"

void yaml_fail(struct yaml_value value, const char *format, ...)
{
    struct yaml_file *file = value.file;
    if (file->has_failed)
        return;
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    file->has_failed = true;
    error_set(file->why, "%s:%zu: %s%s", file->name,
              value.place ? value.place->start_mark.line + 1 : 1, text_make_printable(cause),
              file->has_no_break_space ? YAML_NO_BREAK_HINT : "");
}

bool yaml_is(struct yaml_value value, yaml_node_type_t type)
{
    return value.node && value.node->type == type;
}

const char *yaml_text(struct yaml_value value)
{
    return yaml_is(value, YAML_SCALAR_NODE) ? (const char *)value.node->data.scalar.value : "";
}

bool yaml_is_null(struct yaml_value value)
{
    const char *text = yaml_text(value);
    return !value.node || (yaml_is(value, YAML_SCALAR_NODE) &&
                           value.node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                           (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0));
}

const char *yaml_string(struct yaml_value value, const char *fallback)
{
    if (value.node && yaml_is_null(value))
        yaml_fail(value, "%s has no value (quote text that starts with #)", value.name);
    if (value.node && !yaml_is(value, YAML_SCALAR_NODE))
        yaml_fail(value, "%s must be text, not a list or mapping", value.name);
    return value.node && !value.file->has_failed ? yaml_text(value) : fallback;
}

double yaml_number(struct yaml_value value, double fallback)
{
    char *end;
    double number = strtod(yaml_text(value), &end);
    if (value.node && (!isfinite(number) || end == yaml_text(value) || *end))
        yaml_fail(value, "%s must be a number like 1.5", value.name);
    return value.node && !value.file->has_failed ? number : fallback;
}

/* 1 for true, 0 for false, and -1 for neither. */
static int truth_of(struct yaml_value value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (int i = 0; i < (int)COUNT_OF(words); i++)
        if (strcasecmp(yaml_text(value), words[i]) == 0)
            return i % 2;
    return -1;
}

bool yaml_is_boolean(struct yaml_value value)
{
    return truth_of(value) >= 0;
}

bool yaml_boolean(struct yaml_value value, bool fallback)
{
    if (value.node && !yaml_is_boolean(value))
        yaml_fail(value, "%s must be true or false", value.name);
    return yaml_is_boolean(value) ? truth_of(value) : fallback;
}

static int choose(struct yaml_value value, const char *what, const char *typed,
                  const char *const *choices, int fallback)
{
    for (int position = 0; choices[position]; position++)
        if (strcmp(choices[position], typed) == 0)
            return position;
    struct nearest nearest = {.typed = typed};
    struct buffer all = {0};
    for (const char *const *choice = choices; *choice; choice++) {
        nearest_consider(&nearest, *choice);
        buffer_printf(&all, "%s%s", all.length ? ", " : "", *choice);
    }
    if (nearest.best)
        yaml_fail(value, "unknown %s \"%.80s\"; did you mean %s?", what, typed, nearest.best);
    yaml_fail(value, "unknown %s \"%.80s\"; use %s", what, typed, buffer_text(&all).start);
    buffer_free(&all);
    return fallback;
}

int yaml_choice(struct yaml_value value, const char *const *choices, int fallback)
{
    const char *typed = yaml_string(value, NULL);
    return typed ? choose(value, value.name, typed, choices, fallback) : fallback;
}

void yaml_check_key(struct yaml_value value, const char *what, const char *const *choices)
{
    if (!value.file->has_failed)
        choose(value, what, value.name, choices, 0);
}

static bool has_room(const struct yaml_values *values)
{
    if (values->count >= YAML_MAX_ENTRIES)
        yaml_fail(values->whole, "over %d entries", YAML_MAX_ENTRIES);
    if (++values->whole.file->expanded > YAML_MAX_EXPANDED)
        yaml_fail(values->whole, "aliases expand to over %d entries", YAML_MAX_EXPANDED);
    return !values->whole.file->has_failed;
}

static struct yaml_values hand_to_file(struct yaml_values values)
{
    struct yaml_file *file = values.whole.file;
    pool_keep(&file->lists, values.items);
    values.count = file->has_failed ? 0 : values.count;
    return values;
}

static struct yaml_value value_at(struct yaml_file *file, int index, const char *name)
{
    const yaml_node_t *node = yaml_document_get_node(&file->document, index);
    return (struct yaml_value){file, name, node, node};
}

struct yaml_values yaml_list(struct yaml_value value, const char *item_name)
{
    struct yaml_values out = {.whole = value};
    if (yaml_is(value, YAML_SEQUENCE_NODE))
        for (const yaml_node_item_t *item = value.node->data.sequence.items.start;
             item < value.node->data.sequence.items.top && has_room(&out); item++)
            *ARRAY_ADD(out) = value_at(value.file, *item, item_name);
    else if (!yaml_is_null(value))
        yaml_fail(value, "%s must be a list, such as [a, b]", value.name);
    return hand_to_file(out);
}

struct yaml_values yaml_one_or_list(struct yaml_value value, const char *item_name)
{
    if (yaml_is(value, YAML_SEQUENCE_NODE) || yaml_is_null(value))
        return yaml_list(value, item_name);
    struct yaml_values out = {.whole = value};
    *ARRAY_ADD(out) = (struct yaml_value){value.file, item_name, value.node, value.place};
    return hand_to_file(out);
}

struct yaml_value yaml_field(const struct yaml_values *mapping, const char *key)
{
    const struct yaml_value *found = ARRAY_FIND(member, *mapping, strcmp(member->name, key) == 0);
    return found ? *found
                 : (struct yaml_value){mapping->whole.file, key, NULL, mapping->whole.place};
}

bool yaml_has(const struct yaml_values *mapping, const char *key)
{
    return yaml_field(mapping, key).node;
}

/* A mapping's own keys win over merged ones, and earlier merges over later. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static void add_members(struct yaml_value value, int depth, struct yaml_values *out)
{
    if (depth > YAML_FILE_MAX_DEPTH)
        yaml_fail(value, "merges nest over %d deep", YAML_FILE_MAX_DEPTH);
    if (!yaml_is(value, YAML_MAPPING_NODE))
        yaml_fail(value, "%s must be a mapping of key: value", value.name);
    if (value.file->has_failed)
        return;
    struct yaml_values merges = {0};
    for (const yaml_node_pair_t *pair = value.node->data.mapping.pairs.start;
         pair < value.node->data.mapping.pairs.top && has_room(out); pair++) {
        struct yaml_value key = value_at(value.file, pair->key, "a key");
        struct yaml_value member = value_at(value.file, pair->value, yaml_string(key, ""));
        /* A nested value starts a line late, and an alias leads back to its anchor. */
        if (!yaml_is(member, YAML_SCALAR_NODE) || member.node < key.node)
            member.place = key.node;
        if (strcmp(member.name, "<<") == 0)
            *ARRAY_ADD(merges) = member;
        else if (!yaml_has(out, member.name))
            *ARRAY_ADD(*out) = member;
        else if (depth == 0)
            yaml_fail(member, "\"%.80s\" is given twice", member.name);
    }
    EACH (merge, merges) {
        struct yaml_values sources = yaml_one_or_list(*merge, "<<");
        EACH (source, sources)
            add_members(*source, depth + 1, out);
    }
    free(merges.items);
}

struct yaml_values yaml_mapping(struct yaml_value value, const char *const *keys)
{
    struct yaml_values out = {.whole = value};
    if (!yaml_is_null(value))
        add_members(value, 0, &out);
    for (size_t i = 0; keys && i < out.count; i++)
        yaml_check_key(out.items[i], "key", keys);
    return hand_to_file(out);
}

struct yaml_values yaml_members(struct yaml_value value, const char *const *keys)
{
    return yaml_is(value, YAML_MAPPING_NODE) ? yaml_mapping(value, keys)
                                             : (struct yaml_values){.whole = value};
}

static bool only_holds_anchors(struct yaml_value member, const char *const *keys)
{
    const struct yaml_file *file = member.file;
    struct nearest nearest = {.typed = member.name};
    for (const char *const *key = keys; *key; key++)
        nearest_consider(&nearest, *key);
    for (size_t i = 0; !nearest.best && i < file->anchor_count; i++)
        if (file->anchors[i] >= member.node->start_mark.index &&
            file->anchors[i] < member.node->end_mark.index)
            return true;
    return false;
}

struct yaml_values yaml_top(struct yaml_file *file, const char *const *keys)
{
    const yaml_node_t *root = yaml_document_get_root_node(&file->document);
    struct yaml_values top = yaml_mapping((struct yaml_value){file, "the file", root, root}, NULL);
    EACH (member, top)
        if (!only_holds_anchors(*member, keys))
            yaml_check_key(*member, "key", keys);
    return top;
}
