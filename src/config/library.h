/* The panels that a command can draw: its built-in ones, and those of users' files. */
#pragma once

#include "config/panel.h"

#define LIBRARY_MAX_KEY 64
/* The subset of the panels that are made for users' columns. */
#define LIBRARY_CUSTOM_SUBSET "custom"

/* Each merges one of users' files over its built-in panels, and borrows the panels of the other. */
enum library_kind {
    LIBRARY_OF_PLOTS,      /* plots.yaml, for drawing recordings */
    LIBRARY_OF_DASHBOARDS, /* panels.yaml, for drawing a store */
};

/* Zero is a valid empty library of plots. */
struct library {
    enum library_kind kind;
    bool is_for_borrowing;       /* it lacks the built-in panels, so its lists are passed over */
    ARRAY(struct panel) panels;  /* those of a group, and of a section, together */
    size_t borrowed;             /* how many were, which the limit leaves out */
    string_list default_subsets; /* what is drawn of a recording unless others are named */
    string_list host_keys, job_keys; /* what those dashboards show until they are edited */
    struct error warning; /* the mistake that cut the borrowed file short; its text may be "" */
};

typedef ARRAY(const struct panel *) panel_selection;

/* `config` is a further folder, or NULL. After a failure the library has what came before the
 * mistake, so the caller frees it in any case. */
bool library_load(struct library *library, enum library_kind kind, const char *config,
                  struct error *why);
/* Merges the text of a file of the library's own kind. */
bool library_merge_text(struct library *library, const char *name, const char *content,
                        struct error *why);
/* The last with this key, since subsets of plots may share one. NULL if there is none. */
const struct panel *library_find(const struct library *library, const char *key);
/* Adds a subset's panels, or one panel by its key, or "all". Subsets' names win. */
bool library_select(const struct library *library, const char *name, panel_selection *out,
                    struct error *why);
/* The default subsets, then those of GPUs and of users' columns, which may well have no data. */
void library_select_defaults(const struct library *library, panel_selection *out);
/* Adds a plain panel, unless the key is in use: a user's column then gets "custom_KEY".
 * It moves the panels, so select afterwards. */
void library_add_for_column(struct library *library, const char *subset, const char *key,
                            enum panel_type type, const char *column);
void library_free(struct library *library);
