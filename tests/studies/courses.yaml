question: Should a course hold its chapters and their lessons?
locale: de_DE

entities:
  course:
    count: 300
    production: 50000
    fields:
      title: catch_phrase
      teacher: name
  chapter:
    refs:
      course: {as: chapters, each: 2..5}
    fields:
      title: sentence
      position: {sequence: 1}
  lesson:
    refs:
      chapter: {as: lessons, each: 1..4}
    fields:
      title: sentence
      minutes: {between: 3..45}

patterns:
  outline: {rate: 200, read: course, with: [chapters.lessons]}
  lesson: {rate: 400, read: lesson, by: [id, chapter.id, chapter.course.id]}
  publish: {rate: 2, create: course, with: [chapters.lessons]}
  retitle: {rate: 10, update: lesson, by: [id, chapter.id, chapter.course.id], set: [title]}
  withdraw: {rate: 1, delete: course}

layouts:
  nested:
    courses: {of: course, with: [chapters.lessons]}
  shared:
    courses: {of: course}
    chapters: {of: chapter, partition: course.id, in: courses}
    lessons: {of: lesson, partition: chapter.course.id, in: courses}
  separate:
    courses: {of: course}
    chapters: {of: chapter, partition: course.id}
    lessons: {of: lesson, partition: chapter.id}
