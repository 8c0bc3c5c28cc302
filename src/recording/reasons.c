#include "recording/reasons.h"

#include <string.h>

#include "base/json.h"
#include "recording/uncoded_reasons.h"

static const struct {
    const char *sentences, *codes;
} groups[] = {
    [REASONS_UNAVAILABLE] = {"unavailable", "unavailable_codes"},
    [REASONS_LOWER_BOUNDS] = {"lower_bounds", "lower_bound_codes"},
};

static const char *entry(const json_t *holder, const char *member, const char *name)
{
    return json_string_at(json_object_get(holder, member), name);
}

struct reason reasons_get(const json_t *holder, enum reason_group group, const char *name)
{
    const char *sentence = entry(holder, groups[group].sentences, name);
    if (!sentence)
        return REASON(NONE);
    const char *code = entry(holder, groups[group].codes, name);
    return reason_format(code ? reason_code_find(code)
                              : uncoded_reason_code(sentence, group == REASONS_LOWER_BOUNDS),
                         "%s", sentence);
}

reason_list reasons_list(const json_t *holder, enum reason_group group)
{
    reason_list list = {0};
    const char *name;
    const json_t *sentence;
    json_object_foreach (json_object_get(holder, groups[group].sentences), name, sentence)
        if (json_is_string(sentence))
            *ARRAY_ADD(list) = (struct named_reason){name, reasons_get(holder, group, name)};
    return list;
}

bool reasons_has(const json_t *holder, enum reason_group group, const char *name)
{
    return entry(holder, groups[group].sentences, name);
}

/* NULL removes it. This runs at every sample, so it allocates only for a change. */
static bool set_entry(json_t *holder, const char *member, const char *name, const char *text)
{
    json_t *entries = json_object_at(holder, member);
    const char *current = json_string_at(entries, name);
    if (current && text ? strcmp(current, text) == 0 : current == text)
        return false;
    if (text)
        json_object_set_new(entries, name, json_printable(text));
    else
        json_object_del(entries, name);
    return true;
}

bool reasons_set(json_t *holder, enum reason_group group, const char *name, struct reason reason)
{
    bool has_new_sentence =
        set_entry(holder, groups[group].sentences, name, reason.code ? reason_text(reason) : NULL);
    bool has_new_code = set_entry(holder, groups[group].codes, name,
                                  reason.code ? reason_code_name(reason.code) : NULL);
    return has_new_sentence || has_new_code;
}

void reasons_copy(json_t *to, const json_t *from, enum reason_group group)
{
    reason_list list = reasons_list(from, group);
    json_object_at(to, groups[group].sentences);
    json_object_at(to, groups[group].codes);
    EACH (one, list)
        if (!reasons_has(to, group, one->name))
            reasons_set(to, group, one->name, one->reason);
    free(list.items);
}

void reasons_drop(json_t *holder, enum reason_group group)
{
    json_object_del(holder, groups[group].sentences);
    json_object_del(holder, groups[group].codes);
}
