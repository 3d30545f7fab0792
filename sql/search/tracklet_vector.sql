-- One row, if the tracklet $tracklet_id exists: its vector.
SELECT embedding FROM tracklets WHERE tracklet_id = $tracklet_id
