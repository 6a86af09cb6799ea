suite: api-scenario
version: 1.1.0
description: The transcript of a script that creates a note, lists it, deletes it and lists again.

input:
  records: $.steps[*]
  key: step

cases:
  - id: logged-in
    precondition: true
    each: status != 401

  - id: created
    find: step = 'create'
    each: status = 201 and body.id = 'note-7' and body.title is string

  - id: present
    needs: [created]
    find: step = 'list'
    each: any(body.notes, id = 'note-7')

  - id: deleted
    needs: [present]
    find: step = 'delete'
    each: status = 204

  - id: absent
    needs: [deleted]
    find: step = 'list-again'
    each: len($.body.notes[?@.id == 'note-7']) = 0 and body.notes is list

  - id: each-step-once
    unique: step
