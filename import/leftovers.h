/* The parts of a Dash home that Muster has no place for. */
#ifndef IMPORT_LEFTOVERS_H
#define IMPORT_LEFTOVERS_H

/* Emits an omission for each that this home has. */
void leftovers_emit(void);

#endif
