#pragma once

// For a function that an ordinary run of a model does not call. It stays out of the inlined path of
// a run, which is then short and in one piece.
#define OPMETER_RARE [[gnu::cold, gnu::noinline]]
