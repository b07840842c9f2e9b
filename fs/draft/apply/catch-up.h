/* Inside fs/draft/apply: what apply and sync share. */
#pragma once

#include "fs/draft/apply/setup.h"

/* Waits for its turn, tidies up after a run that was killed, and plans. */
BnPlan *bn_plan_in_turn(const BnApplySetup *setup, BnHandle *turn, GError **error);

/*
 * Gives the draft the merged files of `plan` and takes its snapshots away, so that it is an
 * ordinary draft of the host as that is now. Returns the plan of that one.
 */
BnPlan *bn_draft_catch_up(const BnApplySetup *setup, const BnPlan *plan, GError **error);

/* `advice` is added to an error. */
bool bn_draft_pin_again(const BnApplySetup *setup, const char *advice, GError **error);
