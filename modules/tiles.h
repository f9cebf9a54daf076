/* What tiles.cu shares with the host. */
#ifndef TILES_H
#define TILES_H

enum {
    TILE = 32, /* a block writes this many rows and columns at a time */
    TILE_THREADS = 256,
    /* It loads a box that has a border around the tile. One pixel would do, but a box must start at
     * a multiple of 16 bytes. */
    BORDER_X = 4,
    BORDER_Y = 1,
    BOX_WIDTH = TILE + 2 * BORDER_X,
    BOX_HEIGHT = TILE + 2 * BORDER_Y
};

#endif
