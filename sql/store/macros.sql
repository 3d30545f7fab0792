-- Intersection over union of two boxes, each given as x1, y1, x2, y2.
CREATE MACRO box_iou(ax1, ay1, ax2, ay2, bx1, by1, bx2, by2) AS
    greatest(least(ax2, bx2) - greatest(ax1, bx1), 0) * greatest(least(ay2, by2) - greatest(ay1, by1), 0)
    / greatest(
        (ax2 - ax1) * (ay2 - ay1) + (bx2 - bx1) * (by2 - by1)
        - greatest(least(ax2, bx2) - greatest(ax1, bx1), 0) * greatest(least(ay2, by2) - greatest(ay1, by1), 0),
        1e-9
    );
