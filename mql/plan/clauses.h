/* The parts of a query's plan that are in files of their own. */
#ifndef MQL_PLAN_CLAUSES_H
#define MQL_PLAN_CLAUSES_H

#include "mql/plan/plan.h"

/* input.c: the clauses that decide which events a query sees. */
void plan_from_and_joins(struct plan *plan, const struct query *query, const struct timing *timing);
void plan_any_stream(struct plan *plan, const struct query *query); /* Of those that it names. */
void plan_sample(struct plan *plan, const struct sample_clause *sample,
                 const struct timing *timing);

bool query_names_streams(
    const struct query *query); /* Other than "stream", which is all of them. */
#define STREAM_TAG TEXT("mantisStream")

/* server.c */
void plan_server(struct plan *plan, const struct query *query, const struct timing *timing);

#endif
