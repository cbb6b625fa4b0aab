#include "report/browser/state.h"

bool position_move(struct position *position, int key, size_t count, size_t page)
{
	size_t at = position->at;
	switch (key) {
	case PRESS_UP:
		at -= MIN(at, 1);
		break;
	case PRESS_DOWN:
		at++;
		break;
	case PRESS_PAGE_UP:
		at -= MIN(at, page);
		position->first -= MIN(position->first, page);
		break;
	case PRESS_PAGE_DOWN:
	case ' ':
		at += page;
		position->first += page;
		break;
	case PRESS_HOME:
	case 'g':
		at = 0;
		break;
	case PRESS_END:
	case 'G':
		at = count;
		break;
	default:
		return false;
	}
	position->at = MIN(at, MAX(count, 1) - 1);
	return true;
}

void position_reveal(struct position *position, size_t count, size_t height)
{
	height = MAX(height, 1);
	position->at = MIN(position->at, MAX(count, 1) - 1);
	position->first = MIN(MIN(position->first, position->at), count - MIN(count, height));
	if (position->at >= position->first + height)
		position->first = position->at + 1 - height;
}
