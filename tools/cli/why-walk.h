/* What a program would get if it opened a path, found by asking the gate as the view would. */
#pragma once

#include "fs/gate/gate.h"

typedef struct {
    int result;        /* 0 or a negative errno */
    BnVerdict verdict; /* BN_REASON_NONE if the gate had no part in it */
    char *reached;     /* the store's path after links, or an absolute one outside */
    bool exists;
} BnExplanation;

void bn_explanation_clear(BnExplanation *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnExplanation, bn_explanation_clear)

/*
 * `gate` is a workspace's. `path` starts at its root, unless it is absolute, and may hold "." and
 * "..". `intent` is BN_INTENT_READ, or BN_INTENT_WRITE, which creates what is missing. Permission
 * bits are not looked at. Nothing is changed or logged.
 */
void bn_gate_explain(BnGate *gate, const char *path, BnIntent intent, BnExplanation *out);
